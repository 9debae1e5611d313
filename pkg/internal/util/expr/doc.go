// Package expr evaluates the CEL expressions and Go templates that users write.
//
// Expressions and templates run inside programs that serve many tenants, so the resources that they may use are limited. The
// limits count work, not time. An input therefore has the same result on every machine, and nothing keeps running after a limit
// is exceeded.
//
// Variables contain maps, lists, strings and numbers. This package never modifies them.
package expr
