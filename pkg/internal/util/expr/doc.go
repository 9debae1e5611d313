// Package expr evaluates the CEL expressions and Go templates that users write.
//
// Both run inside programs that serve many tenants, so both are bounded. The
// bounds count work rather than time: an input passes or fails alike on every
// machine, and nothing is left running after a refusal.
//
// Variables hold maps, lists, strings and numbers, and are never modified.
package expr
