package dataset

import (
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/resct/resct-gpu/internal/audio"
)

// A fileIndex finds the recordings that a table's file name can mean.
type fileIndex struct {
	folder                  string // the folder's own name, loosely, between slashes
	exact, loose, looseBase map[string][]*file
}

func newFileIndex(folder string, files []*file) fileIndex {
	x := fileIndex{"/" + loosely(filepath.Base(folder)) + "/", map[string][]*file{}, map[string][]*file{}, map[string][]*file{}}
	for _, f := range files {
		loose := loosely(f.name)
		x.exact[f.name] = append(x.exact[f.name], f)
		x.loose[loose] = append(x.loose[loose], f)
		x.looseBase[path.Base(loose)] = append(x.looseBase[path.Base(loose)], f)
	}
	return x
}

// find tries the strictest reading first. A name with folders in it never matches a file in other folders.
func (x fileIndex) find(name string) []*file {
	name = path.Clean(norm.NFC.String(strings.ReplaceAll(name, `\`, "/")))
	loose := loosely(name)
	for _, matches := range [][]*file{x.exact[name], x.loose[loose], x.looseBase[loose]} {
		if matches != nil {
			return matches
		}
	}
	if at := strings.LastIndex("/"+loose, x.folder); at >= 0 { // a path from further up
		return x.loose[loose[at+len(x.folder)-1:]]
	}
	return nil
}

// loosely drops what changes when recordings are converted or move between systems: extension and letter case.
func loosely(name string) string {
	if audio.HasExtension(name) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return strings.ToLower(name)
}
