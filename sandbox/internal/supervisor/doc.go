// Package supervisor is the process that stands between the server and each
// program that it starts. It is the server's own binary, run again: it starts
// the program, and ends every descendant once its socket to the server closes,
// which the kernel sees to however the server dies.
//
// The role is taken up in this package's init, so it works in any program that
// links the package. On Linux the package imports little but syscall, which
// puts that init ahead of nearly all others. Importing os, strings or
// golang.org/x/sys here would add their cost, and their neighbours', to every command.
package supervisor
