package sandbox

import "os"

// Windows has no confinement that leaves a developer's tools working, so nothing is scanned there either.
func enforcers(bool) []enforcer { return nil }

func systemFolders() []string { return []string{os.Getenv("SystemRoot")} }

func stampOf(string) changeStamp { return changeStamp{} }

func couldEnter(string) bool { return true }
