package spec

import (
	"reflect"
	"testing"
)

func TestAnEntryExistsOnlyInOrBelowItsProjects(t *testing.T) {
	tests := []struct {
		name     string
		projects []string
		project  string
		want     bool
	}{
		{"no list", nil, "/w/a", true},
		{"no list and no project", nil, "", true},
		{"an empty list", []string{}, "/w/a", false},
		{"an empty list and no project", []string{}, "", false},
		{"the folder itself", []string{"/w/a"}, "/w/a", true},
		{"below the folder", []string{"/w/a"}, "/w/a/b/c", true},
		{"above the folder", []string{"/w/a"}, "/w", false},
		{"a name that only begins alike", []string{"/w/a"}, "/w/ab", false},
		{"the same names elsewhere", []string{"/w/a"}, "/x/w/a", false},
		{"another case", []string{"/w/a"}, "/w/A", false},
		{"a later folder of the list", []string{"/x", "/w"}, "/w/a", true},
		{"the root", []string{"/"}, "/w/a", true},
		{"the root itself", []string{"/"}, "/", true},
		{"the root and no project", []string{"/"}, "", false},
		{"a caller in the root", []string{"/w"}, "/", false},
		{"a star", []string{"/w/*"}, "/w/a", true},
		{"below a star", []string{"/w/*"}, "/w/a/b", true},
		{"a star needs a name", []string{"/w/*"}, "/w", false},
		{"a star in the root needs a name", []string{"/*"}, "/", false},
		{"a star within a name", []string{"/w/team-*"}, "/w/team-a", true},
		{"a star within another name", []string{"/w/team-*"}, "/w/a", false},
		{"a star between names", []string{"/w/*/api"}, "/w/a/api", true},
		{"a star stands for one name only", []string{"/w/*/api"}, "/w/a/b/api", false},
		{"brackets are part of a name", []string{"/w/[ab]"}, "/w/[ab]", true},
		{"brackets are no pattern", []string{"/w/[ab]"}, "/w/a", false},
		{"a question mark is no pattern", []string{"/w/?"}, "/w/a", false},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			if got := (Access{Projects: test.projects}).Admits(test.project); got != test.want {
				t.Errorf("%q admits %q: got %t, want %t", test.projects, test.project, got, test.want)
			}
		})
	}
}

// launchIn returns a launch that has dir in every place that can refer to the project.
func launchIn(dir string) Launch {
	return Launch{
		Transport: Stdio,
		Command:   dir + "/bin/x",
		Args:      []string{"--both=" + dir + ":" + dir, "${" + ProjectVariable + "}"},
		Env: map[string]Value{
			"DATA":  {Text: dir + "/data"},
			"TOKEN": {Ref: &SecretRef{Source: FromFile, ID: "/secret"}},
		},
		Cwd:        dir + "/sub",
		InheritEnv: []string{"MY_*"},
	}
}

func TestInProjectFillsEveryPlaceAndLeavesTheOriginalAlone(t *testing.T) {
	original := launchIn(ProjectDir)
	for _, project := range []string{"/w/a", "/w/with space/$1/${HOME}"} {
		if got, want := original.InProject(project), launchIn(project); !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	}
	if !reflect.DeepEqual(original, launchIn(ProjectDir)) {
		t.Errorf("the original became %+v", original)
	}
}

func TestALaunchStartsInTheProjectUnlessItHasAFolder(t *testing.T) {
	tests := []struct{ cwd, project, want string }{
		{"", "/w/a", "/w/a"},
		{"/fixed", "/w/a", "/fixed"},
		{ProjectDir, "/w/a", "/w/a"},
		{"", "", ""},
		{"/fixed", "", "/fixed"},
	}
	for _, test := range tests {
		if got := (Launch{Cwd: test.cwd}).InProject(test.project).Cwd; got != test.want {
			t.Errorf("cwd %q in %q: got %q, want %q", test.cwd, test.project, got, test.want)
		}
	}
}

func TestUsesProjectDirLooksInEveryPlace(t *testing.T) {
	for place, launch := range map[string]Launch{
		"command": {Command: ProjectDir + "/x"},
		"args":    {Args: []string{"a", "--dir=" + ProjectDir}},
		"env":     {Env: map[string]Value{"A": {Text: ProjectDir}}},
		"cwd":     {Cwd: ProjectDir},
	} {
		if !launch.UsesProjectDir() {
			t.Errorf("the project in %s was missed", place)
		}
	}
	if launchIn("/fixed").UsesProjectDir() {
		t.Error("the variable's name was taken for a reference")
	}
}
