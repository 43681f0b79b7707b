package servers

import (
	"os"
	"strconv"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
)

func TestOnlySoManyProjectsOfAServerKeepACatalog(t *testing.T) {
	store := &catalogStore{dir: statedir.In(t.TempDir())}
	var latest string
	for project := range MaxProjectCatalogs + 3 {
		latest = catalogFile("s", strconv.Itoa(project))
		if err := store.write(latest, savedCatalog{Catalog: new(upstream.Catalog)}); err != nil {
			t.Fatal(err)
		}
	}
	kept, _ := os.ReadDir(store.dir.Path(projectsFolder(catalogFile("s", ""))))
	if _, err := os.Stat(store.dir.Path(latest)); len(kept) != MaxProjectCatalogs || err != nil {
		t.Errorf("%d catalogs are kept, and the latest gives %v", len(kept), err)
	}
}
