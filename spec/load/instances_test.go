package load

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

const projectReference = "${" + spec.ProjectVariable + "}"

// entryWithProject reads an entry in which each @ stands for a reference to the project.
func entryWithProject(members string) *spec.Server {
	return entry("{" + strings.ReplaceAll(members, "@", projectReference) + "}")
}

func TestSharingAndRolloutAreReadTogether(t *testing.T) {
	tests := []struct {
		members string
		sharing spec.Sharing
		rollout spec.Rollout
	}{
		{"", spec.SharingAuto, spec.RolloutAuto},
		{"sharing: 'auto', rollout: 'auto'", spec.SharingAuto, spec.RolloutAuto},
		{"sharing: 'session'", spec.SharingSession, spec.RolloutAuto},
		{"sharing: 'project'", spec.SharingProject, spec.RolloutAuto},
		{"sharing: 'shared'", spec.SharingShared, spec.RolloutAuto},
		{"rollout: 'overlap'", spec.SharingAuto, spec.RolloutOverlap},
		{"rollout: 'recreate'", spec.SharingShared, spec.RolloutRecreate},
		{"rollout: 'recreate', sharing: 'auto'", spec.SharingShared, spec.RolloutRecreate},
		{"rollout: 'recreate', sharing: 'session'", spec.SharingSession, spec.RolloutRecreate},
		{"rollout: 'recreate', sharing: 'project'", spec.SharingProject, spec.RolloutRecreate},
	}
	for _, test := range tests {
		for _, target := range []string{"command: 'x', ", "url: 'https://h/', "} {
			t.Run(target+test.members, func(t *testing.T) {
				server := entry("{" + target + test.members + "}")
				says(t, server.Problems, "")
				says(t, server.Warnings, "")
				equal(t, server.Launch.Sharing, test.sharing)
				equal(t, server.Settings.Rollout, test.rollout)
			})
		}
	}
}

func TestFaultsInTheInstanceKeysNameTheKeyAndTheRemedy(t *testing.T) {
	for members, want := range map[string]string{
		"sharing: 'user'":            "auto, session, project, shared",
		"sharing: true":              "string",
		"rollout: 'rolling'":         "auto, overlap, recreate",
		"maxInstances: 0":            "from 1 to",
		"maxInstances: -1":           "from 1 to",
		"maxInstances: 1.5":          "whole number",
		"maxInstances: 3000000000":   "out of range",
		"maxInstances: 'many'":       "number",
		"inheritEnv: 'A'":            "list",
		"inheritEnv: ['']":           "blank",
		"inheritEnv: ['A=hunter2']":  "put it in env",
		"inheritEnv: ['A B']":        "names of variables",
		"projects: ['/w/**']":        "write * for one name",
		"projects: ['${T_UNSET}/w']": "T_UNSET is not set",
	} {
		t.Run(members, func(t *testing.T) {
			problems := entry("{command: 'x', " + members + "}").Problems
			key, _, _ := strings.Cut(members, ":")
			says(t, problems, key)
			says(t, problems, want)
			equal(t, strings.Contains(spec.Describe(problems), "hunter2"), false)
		})
	}
}

func TestInheritEnvAndMaxInstancesAreRead(t *testing.T) {
	tests := []struct {
		members      string
		inheritEnv   []string
		maxInstances int
	}{
		{"", nil, 500},
		{"inheritEnv: [], maxInstances: 1", nil, 1},
		{"inheritEnv: ['GH_TOKEN', ' my_* '], maxInstances: 2000", []string{"GH_TOKEN", "my_*"}, 2000},
	}
	for _, test := range tests {
		t.Run(test.members, func(t *testing.T) {
			server := entry("{command: 'x', " + test.members + "}")
			says(t, server.Problems, "")
			says(t, server.Warnings, "")
			equal(t, server.Launch.InheritEnv, test.inheritEnv)
			equal(t, server.Settings.MaxInstances, test.maxInstances)
		})
	}
}

// realTempDir returns a new folder whose path has no symbolic link.
func realTempDir(t *testing.T) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return dir
}

func TestProjectsBecomeAbsoluteFolders(t *testing.T) {
	dir := realTempDir(t)
	t.Setenv("HOME", dir+"/home")
	t.Setenv("T_WORK_DIR", dir+"/work")
	must(t, os.MkdirAll(dir+"/real/app", 0o700))
	must(t, os.Symlink("real", dir+"/link"))
	tests := []struct {
		written string
		// want holds paths within dir, which is also the config's folder.
		want    []string
		problem string
	}{
		{written: "['~']", want: []string{"home"}},
		{written: "['~/w/*', 'b']", want: []string{"home/w/*", "b"}},
		{written: "['.']", want: []string{"."}},
		{written: "['./a/../b//c/']", want: []string{"b/c"}},
		{written: "['${T_WORK_DIR}/a/']", want: []string{"work/a"}},
		{written: "['link/app']", want: []string{"link/app", "real/app"}},
		{written: "['link/*/later']", want: []string{"link/*/later", "real/*/later"}},
		{written: "[]"},
		{written: "null", problem: "list"},
		{written: "{}", problem: "list"},
		{written: "['']", problem: "blank"},
		{written: "[null, 'a']", want: []string{"a"}, problem: "string"},
		{written: "'~/w'", want: []string{"home/w"}, problem: "list"},
	}
	for _, test := range tests {
		t.Run(test.written, func(t *testing.T) {
			text := "{command: 'x', projects: " + test.written + "}"
			server := Entry(&spec.Config{Path: dir + "/c.json"}, "a", []byte(text))
			says(t, server.Problems, test.problem)
			// The list is never nil, which would offer the server to everybody.
			want := []string{}
			for _, path := range test.want {
				want = append(want, filepath.Join(dir, path))
			}
			equal(t, server.Settings.Access.Projects, want)
		})
	}
	equal(t, entry("{command: 'x'}").Settings.Access.Projects, nil)
}

func TestTheProjectIsFilledInWhereAProcessStarts(t *testing.T) {
	// The controller's own value of the variable must never stand in for a caller's project.
	t.Setenv(spec.ProjectVariable, "/controller")
	command := func(l spec.Launch) string { return l.Command }
	argument := func(l spec.Launch) string { return l.Args[0] }
	variable := func(l spec.Launch) string { return l.Env["A"].Text }
	folder := func(l spec.Launch) string { return l.Cwd }
	tests := []struct {
		members string
		place   func(spec.Launch) string
		want    string
	}{
		{"command: '@/bin/x'", command, "/p/bin/x"},
		{"command: 'x', args: ['--dirs=@:@/b']", argument, "--dirs=/p:/p/b"},
		{"command: 'x', env: {A: '@/data'}", variable, "/p/data"},
		{"command: 'x', cwd: '@'", folder, "/p"},
		{"command: 'x', cwd: '@/sub'", folder, "/p/sub"},
		{"command: 'x', cwd: '@/../sibling'", folder, "/p/../sibling"},
		{"command: 'x', cwd: '/mirror@'", folder, "/mirror/p"},
		{"command: 'x', workingDirectory: '@/sub'", folder, "/p/sub"},
		{"command: 'x', args: ['$@ is @']", argument, projectReference + " is /p"},
	}
	for _, test := range tests {
		t.Run(test.members, func(t *testing.T) {
			server := entryWithProject(test.members)
			says(t, server.Problems, "")
			equal(t, server.Launch.NeedsProject, true)
			equal(t, test.place(server.Launch.InProject("/p")), test.want)
			equal(t, strings.Contains(server.Summary, "\x00"), false)
		})
	}
}

func TestTheProjectIsRefusedWhereThereIsNone(t *testing.T) {
	t.Setenv(spec.ProjectVariable, "/controller")
	const wrongPlace = "works only in command, args, env and cwd"
	for members, want := range map[string]string{
		"url: 'https://h/@'":                                             wrongPlace,
		"url: 'https://h/', headers: {A: '@'}":                           wrongPlace,
		"url: 'https://h/', caFile: '@/ca.pem'":                          wrongPlace,
		"url: 'https://h/', clientCert: '@/c', clientKey: '@/k'":         wrongPlace,
		"url: 'https://h/', auth: 'oauth', oauth: {scope: '@'}":          wrongPlace,
		"command: 'x', projects: ['@']":                                  wrongPlace,
		"command: 'x', inheritEnv: ['@']":                                wrongPlace,
		"command: 'x', toolFilter: {include: ['@']}":                     wrongPlace,
		"command: 'x', hooks: {before: {command: '@/h'}}":                wrongPlace,
		"command: 'x', hooks: {after: {command: 'h', args: ['@']}}":      wrongPlace,
		"command: 'x', env: {A: {source: 'file', id: '@/token'}}":        wrongPlace,
		"command: 'x', env: {A: {source: 'exec', id: 'o', args: ['@']}}": wrongPlace,
		"command: 'x', args: ['${OPENCLAW_PROJECT_DIR:-/w}']":            "takes no default",
		"command: 'x', args: ['@'], sharing: 'shared'":                   "sharing: this makes one process serve",
		"command: 'x', args: ['@'], rollout: 'recreate'":                 "rollout: this makes one process serve",
		`command: 'x', args: ['\u0000OPENCLAW_PROJECT_DIR\u0000']`:       "NUL",
	} {
		t.Run(members, func(t *testing.T) { says(t, entryWithProject(members).Problems, want) })
	}
}

func TestAnEscapedReferenceToTheProjectIsPlainText(t *testing.T) {
	server := entryWithProject("command: 'x', args: ['$@'], env: {A: '$@'}, sharing: 'shared'")
	says(t, server.Problems, "")
	launch := server.Launch.InProject("/p")
	equal(t, launch.Args, []string{projectReference})
	equal(t, launch.Env["A"].Text, projectReference)

	server = entryWithProject("url: 'https://h/', headers: {A: '$@'}")
	says(t, server.Problems, "")
	equal(t, server.Launch.Headers["A"].Text, projectReference)
}

func TestAProcessNeedsAProjectIfItRefersToOneOrStartsInOne(t *testing.T) {
	for members, want := range map[string]bool{
		"command: 'x'":                         false,
		"command: 'x', sharing: 'project'":     false,
		"command: 'x', args: ['$@']":           false,
		"command: 'x', args: ['@'], cwd: '/w'": true,
		"command: 'x', args: ['@'], rollout: 'recreate', sharing: 'project'": true,
		"command: 'x', projects: ['/w']":                                     true,
		"command: 'x', projects: []":                                         true,
		"command: 'x', projects: ['/w'], cwd: '/w'":                          false,
		"command: 'x', projects: ['/w'], sharing: 'shared'":                  false,
		"command: 'x', projects: ['/w'], rollout: 'recreate'":                false,
		"url: 'https://h/', projects: ['/w']":                                false,
	} {
		t.Run(members, func(t *testing.T) {
			server := entryWithProject(members)
			says(t, server.Problems, "")
			equal(t, server.Launch.NeedsProject, want)
		})
	}
}

func TestAnInvalidEditNarrowsProjectsAndNeverWidensThem(t *testing.T) {
	tests := []struct {
		name, before, after string
		admitted            string
	}{
		{"a shorter list", "projects: ['/a', '/b']", "projects: ['/a']", "/a"},
		{"a first list", "", "projects: ['/a']", "/a"},
		{"a lone string", "", "projects: '/b'", "/b"},
		{"an empty list", "projects: ['/a']", "projects: []", ""},
		{"null", "projects: ['/a']", "projects: null", ""},
		{"a longer list", "projects: ['/a']", "projects: ['/a', '/b']", "/a"},
		{"another list", "projects: ['/a']", "projects: ['/b']", ""},
		{"no list", "projects: ['/a']", "", "/a"},
	}
	config := func(members string) files { return files{"c.json": "{mcp: {servers: {s: {" + members + "}}}}"} }
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			src := sources(t, config("command: 'good', "+test.before))
			_, memory := Reload(src, Memory{})
			write(t, src, config("command: 'bad', args: 1, "+test.after))
			cfg, _ := settle(t, src, memory)
			server := cfg.Servers["s"]
			says(t, server.Problems, "args")
			equal(t, server.Runnable(), true)
			equal(t, server.Launch.Command, "good")
			for _, project := range []string{"/a", "/b", "/c"} {
				admitted := server.Settings.Access.Admits(project) && server.Attempted.Admits(project)
				if admitted != (project == test.admitted) {
					t.Errorf("%s is admitted: %t", project, admitted)
				}
			}
		})
	}
}
