package oauth

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// OpenBrowser shows the login in $BROWSER, or else in the desktop's browser if
// the user sits at one. A failure is silent, since the URL is printed too.
func (l *Login) OpenBrowser() {
	program := os.Getenv("BROWSER")
	switch {
	case program != "":
	case os.Getenv("SSH_CONNECTION") != "":
		return
	case runtime.GOOS == "darwin":
		program = "open"
	case os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "":
		program = "xdg-open"
	default:
		return
	}
	cmd := exec.Command(program, l.URL)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C must not close the user's browser.
	go func() { _ = cmd.Run() }()
}
