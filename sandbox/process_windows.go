package sandbox

import (
	"errors"
	"fmt"
	"os/exec"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	killedExitCode  = 137
	jobPollInterval = 50 * time.Millisecond
)

// startUnconfined puts the program in a job object before it runs. The system
// ends a job's processes when its last handle closes, as ours does when we die.
func startUnconfined(cmd *exec.Cmd, linger bool) (*Process, error) {
	job, err := newJobObject()
	if err != nil {
		return nil, fmt.Errorf("making a job object: %w", err)
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.SysProcAttr.CreationFlags |= windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW
	if err = cmd.Start(); err == nil {
		if err = job.adopt(cmd.Process.Pid); err != nil {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}
	}
	if err != nil {
		job.close()
		return nil, err
	}
	process := newProcess(job.terminate)
	go func() {
		defer close(process.gone)
		defer job.close()
		if err := cmd.Wait(); cmd.ProcessState == nil {
			process.err = err
		}
		process.exitCode, process.lingers = cmd.ProcessState.ExitCode(), job.active()
		close(process.exited)
		if !linger {
			job.terminate()
		}
		for job.active() {
			time.Sleep(jobPollInterval)
		}
	}()
	return process, nil
}

type jobObject struct {
	mu     sync.Mutex // keeps terminate from using a handle that was closed and reused
	handle windows.Handle
}

func newJobObject() (*jobObject, error) {
	handle, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(handle, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return nil, errors.Join(err, windows.CloseHandle(handle))
	}
	return &jobObject{handle: handle}, nil
}

// adopt adds a suspended process to the job and lets it run.
func (j *jobObject) adopt(pid int) error {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, uint32(pid))
	if err != nil {
		return err
	}
	defer windows.CloseHandle(process) //nolint:errcheck // nothing to do about it
	if err := windows.AssignProcessToJobObject(j.handle, process); err != nil {
		return err
	}
	// os/exec has closed the thread's handle, which ResumeThread would need.
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

func (j *jobObject) active() bool {
	var accounting struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		times                                 [4]int64
		pageFaults, total, active, terminated uint32
	}
	err := windows.QueryInformationJobObject(j.handle, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&accounting)), uint32(unsafe.Sizeof(accounting)), nil)
	return err == nil && accounting.active > 0
}

func (j *jobObject) terminate() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.handle != 0 {
		_ = windows.TerminateJobObject(j.handle, killedExitCode)
	}
}

func (j *jobObject) close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	_ = windows.CloseHandle(j.handle)
	j.handle = 0
}
