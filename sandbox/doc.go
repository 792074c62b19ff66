// Package sandbox is the policy on what tools may reach, and its enforcement.
// It knows nothing of MCP, and no argument of a call can widen it.
//
// It has three parts. [Roots] are the folders that may be read or written, less
// the secrets that are hidden in them and the files that are protected because
// something outside the sandbox will later run them. The address rules keep
// outbound connections to public hosts. Confined processes see the same roots,
// enforced by the kernel.
package sandbox
