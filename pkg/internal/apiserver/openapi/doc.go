// Package openapi holds the generated OpenAPI definitions of convoy's kinds, which the API server serves.
package openapi
