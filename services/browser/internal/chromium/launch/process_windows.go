package launch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

const exitPoll = 10 * time.Millisecond

// startGroup starts cmd in a job, whose processes Windows ends when we do, however we die.
// The process is suspended until it is in the job, so none of its children is outside.
func startGroup(cmd *exec.Cmd, _ account, commands, replies *os.File) (kill func(), err error) {
	if !strings.EqualFold(filepath.Ext(cmd.Path), ".exe") {
		return nil, fmt.Errorf("%q is not an .exe file", cmd.Path) // cmd.exe would read the flags as its own syntax
	}
	// An inherited handle has the same number in the child.
	pipes := []syscall.Handle{syscall.Handle(commands.Fd()), syscall.Handle(replies.Fd())}
	for _, pipe := range pipes {
		if err := syscall.SetHandleInformation(pipe, syscall.HANDLE_FLAG_INHERIT, syscall.HANDLE_FLAG_INHERIT); err != nil {
			return nil, err
		}
	}
	cmd.Args = append(cmd.Args, fmt.Sprintf("--remote-debugging-io-pipes=%d,%d", pipes[0], pipes[1]))
	cmd.SysProcAttr = &syscall.SysProcAttr{
		AdditionalInheritedHandles: pipes,
		// Off our console, it gets no Ctrl+C, and so ends only after its proxies have.
		CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW,
	}
	job, err := newJob()
	if err != nil {
		return nil, fmt.Errorf("making a job for it: %w", err)
	}
	kill = sync.OnceFunc(func() { endJob(job) })
	if err := cmd.Start(); err != nil {
		kill()
		return nil, err
	}
	if err := addToJob(job, cmd.Process); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		kill()
		return nil, fmt.Errorf("putting it in a job: %w", err)
	}
	return kill, nil
}

func newJob() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	var pinner runtime.Pinner // the call takes its address as a number
	pinner.Pin(&limits)
	defer pinner.Unpin()
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return 0, errors.Join(err, windows.CloseHandle(job))
	}
	return job, nil
}

// addToJob puts a suspended process in the job and lets it run.
func addToJob(job windows.Handle, process *os.Process) error {
	var assignErr error
	err := process.WithHandle(func(h uintptr) { assignErr = windows.AssignProcessToJobObject(job, windows.Handle(h)) })
	if err := errors.Join(err, assignErr); err != nil {
		return err
	}
	// os/exec has closed its handle to the thread, so it must be found again.
	threads, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPTHREAD, 0)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(threads) }()
	entry := windows.ThreadEntry32{Size: uint32(unsafe.Sizeof(windows.ThreadEntry32{}))}
	for err = windows.Thread32First(threads, &entry); err == nil; err = windows.Thread32Next(threads, &entry) {
		if int(entry.OwnerProcessID) != process.Pid {
			continue
		}
		thread, err := windows.OpenThread(windows.THREAD_SUSPEND_RESUME, false, entry.ThreadID)
		if err != nil {
			return err
		}
		suspensions, err := windows.ResumeThread(thread)
		if err := errors.Join(err, windows.CloseHandle(thread)); err != nil || suspensions > 0 {
			return err
		}
	}
	return fmt.Errorf("finding its thread: %w", err)
}

// jobAccounting is JOBOBJECT_BASIC_ACCOUNTING_INFORMATION.
type jobAccounting struct {
	_      [4]int64  // times
	_      [2]uint32 // page faults, and processes ever
	active uint32
	_      uint32 // processes ended by a limit
}

// endJob kills the job's processes and waits for them, since Windows removes no file that one has open.
func endJob(job windows.Handle) {
	defer func() { _ = windows.CloseHandle(job) }()
	_ = windows.TerminateJobObject(job, 1) // closing it kills them too
	var count jobAccounting
	var pinner runtime.Pinner // the call takes its address as a number
	pinner.Pin(&count)
	defer pinner.Unpin()
	for deadline := time.Now().Add(exitTimeout); time.Now().Before(deadline); time.Sleep(exitPoll) {
		err := windows.QueryInformationJobObject(job, windows.JobObjectBasicAccountingInformation, uintptr(unsafe.Pointer(&count)), uint32(unsafe.Sizeof(count)), nil)
		if err != nil || count.active == 0 {
			return
		}
	}
}

// environment returns the few variables that Chromium needs. The rest of ours
// may hold secrets, and Chromium runs other people's code.
func environment(home string, _ bool) []string {
	return inherit([]string{"TEMP=" + home, "TMP=" + home},
		"PATH", "SystemRoot", "SystemDrive", "windir", "ProgramData", "ProgramFiles", "ProgramFiles(x86)", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TZ")
}
