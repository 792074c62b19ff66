// Package shell gives a model a real shell. It never judges a command by its
// text, which cannot be done soundly; the kernel confines what runs.
//
// Every command is a job. A call waits for it a while, and one that is still
// running then is picked up later with shell_job, so that a long build neither
// dies nor holds a call open until the host gives up.
package shell
