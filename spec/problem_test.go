package spec

import "testing"

func TestAProblemLeavesOutWhatIsUnknown(t *testing.T) {
	got := Describe([]Problem{
		{Position: Position{"c.json", 3, 7}, Key: "mcp.servers.a", Message: "wrong", Remedy: "mend it"},
		{Position: Position{File: "c.yaml", Line: 3}, Message: "wrong"},
		{Message: "wrong"},
	})
	if want := "c.json:3:7: mcp.servers.a: wrong; mend it\nc.yaml:3: wrong\nwrong"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestARemedyCanBePastedWhateverTheName(t *testing.T) {
	for name, want := range map[string]string{"docs": "docs", "it's $x": `'it'\''s $x'`, "-a": "-- -a", "": "''"} {
		if got := Command("login", name); got != "openclaw mcp login "+want {
			t.Errorf("got %s", got)
		}
	}
}
