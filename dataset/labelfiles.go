package dataset

import (
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/resct/resct-gpu/internal/guess"
	"github.com/resct/resct-gpu/internal/wording"
	"github.com/resct/resct-gpu/labels"
	"github.com/resct/resct-gpu/metrics"
)

var (
	// labelSuffix matches what follows a recording's name in that of its label file.
	labelSuffix = regexp.MustCompile(`(?i)(\.Table\.\d+)?([ ._-](labels?|annotations?|selections?))?\.(txt|tsv|csv)$`)
	// labelsName matches the name of a folder of label files, or of one table for many recordings.
	labelsName = regexp.MustCompile(`(?i)^(labels?|annotations?|selections?|selection[ _-]tables)$`)
	splitName  = regexp.MustCompile(`(?i)^(train(ing)?|val(id)?|dev(elopment)?|eval(uation)?|testing)$`)
)

// IsTable reports whether a file's name marks it as a table or a label file.
func IsTable(name string) bool {
	return slices.Contains([]string{".txt", ".tsv", ".csv"}, strings.ToLower(filepath.Ext(name)))
}

// IsBackground reports whether a folder's name, among folders named for classes, means sounds of no class.
func IsBackground(folder string) bool {
	return slices.Contains([]string{"background", "backgrounds"}, strings.ToLower(folder))
}

// findLabels labels a part that has no table.
func (p *part) findLabels() {
	used, sawEvents := 0, false
	if p.kind != weak {
		used, sawEvents = p.readLabelFiles()
	}
	if used > 0 {
		if p.kind == validation {
			p.keep(func(f *file) bool { return f.kind == validation }, "it has no label file with events (an empty one says that nothing is heard)")
		}
		return
	}
	// Events that could not be used show that the folders are not meant as classes.
	switch classes := p.classFolders(); {
	case p.kind == weak && len(classes) > 0, p.origin == plainFolder && len(classes) > 1 && !sawEvents && !areSplits(classes):
		p.labelByFolder()
		p.notef("In %s, each folder is taken as a class: %s.", p.Audio, wording.Abridge(slices.DeleteFunc(classes, IsBackground)))
	case p.origin != plainFolder:
		other := "label files beside the recordings"
		if p.kind == weak {
			other = "a folder for each class"
		}
		p.add(invalid, place{path: p.Audio}, "there are no labels: the table %s.tsv is missing, and so is the other choice, %s", filepath.Clean(p.Audio), other)
	}
}

func (p *part) classFolders() (classes []string) {
	for _, f := range p.files {
		if class, _, ok := strings.Cut(f.name, "/"); ok {
			classes = append(classes, class)
		}
	}
	return slices.Compact(classes)
}

// areSplits reports whether at least half the folders have names like train and val. One such name among many
// may be a class, such as the sound of a train.
func areSplits(folders []string) bool {
	others := slices.DeleteFunc(slices.Clone(folders), splitName.MatchString)
	return 2*len(others) <= len(folders)
}

func (p *part) labelByFolder() {
	for _, f := range p.files {
		if class, _, ok := strings.Cut(f.name, "/"); ok && f.acceptKind(weak) && !IsBackground(class) {
			f.labels = []label{{Event: metrics.Event{Label: class}, place: place{path: filepath.Join(p.Audio, class)}}}
		}
	}
}

// readLabelFiles joins the part's label files with its recordings. sawEvents includes files that could not be used.
func (p *part) readLabelFiles() (used int, sawEvents bool) {
	j, columns := newJoiner(p), map[string]bool{}
	sources, elsewhere := p.textFiles()
	for _, source := range sources {
		read, ok := j.joinFile(source)
		sawEvents = sawEvents || read.IsRaven || read.HasEvents()
		if ok {
			used, columns[read.ClassColumn] = used+1, true
		}
	}
	for _, source := range elsewhere {
		if read, _ := labels.Read(source); read.HasEvents() {
			sawEvents = true
			p.add(unused, place{path: filepath.Dir(source)}, "the folder has events but no recordings; if they are labels, name it labels")
		}
	}
	if used == 0 {
		return 0, sawEvents
	}
	labelled, silent := 0, 0
	for _, f := range p.files {
		if f.kind == unlabeled {
			continue
		}
		labelled++
		if !hasLabels(f) {
			silent++
		}
		f.dropRepeats()
	}
	p.notef("In %s, %d of %d recordings have labels (label files read: %d).", p.Audio, labelled, len(p.files), used)
	if silent > 0 {
		p.notef("The labels of %d of them are empty, which says that none of the sounds is heard.", silent)
	}
	delete(columns, "")
	if len(columns) > 0 {
		p.notef("The classes in Raven's tables come from the column %s.", strings.Join(slices.Sorted(maps.Keys(columns)), " or "))
	}
	return used, sawEvents
}

// dropRepeats removes labels that were saved twice, in two files.
func (f *file) dropRepeats() {
	f.sortLabels()
	f.labels = slices.CompactFunc(f.labels, func(a, b label) bool { return a.Event == b.Event && a.value == b.value })
}

// joinFile reads one text file, and uses it if its name or its content says whose labels it holds.
func (j *joiner) joinFile(source string) (read labels.File, used bool) {
	read, err := labels.Read(source)
	stem := labelSuffix.ReplaceAllString(j.nameOf(source), "")
	isGeneral, names := labelsName.MatchString(path.Base(stem)), namedIn(read)
	isEmpty := err == nil && len(read.Rows) == 0
	switch owner, hasOwner := j.owner(stem, source); {
	case hasOwner && !read.IsList:
		if read.IsRaven && !read.InSequence && len(names) == 1 && j.matches(read.Rows[0].File, source, true) == nil { // the recording was renamed after labelling
			for i := range read.Rows {
				read.Rows[i].File = ""
			}
		}
		j.join(source, read, owner)
	case isGeneral && read.IsList:
		j.add(invalid, place{path: source}, "the table names recordings, but has no column event_label or event_labels")
	case read.IsList, !isGeneral && errors.Is(err, labels.ErrNotLabels), isEmpty && len(j.files) > 0:
		return read, false
	case (isGeneral || read.IsRaven && !read.HasScores) && (len(names) > 0 || err != nil):
		j.join(source, read, "")
	case len(names) > 0:
		j.add(unused, place{path: source}, "it may be a detector's output; if it holds labels, name it labels%s", filepath.Ext(source))
		return read, false
	case err != nil && !read.HasEvents():
		j.add(unused, place{path: source}, "it is named after no recording, and cannot be read as labels")
		return read, false
	default: // its recording is missing
		j.join(source, read, owner)
	}
	j.addTableFaults(err)
	return read, true
}

// namedIn returns the recordings that the rows name.
func namedIn(l labels.File) map[string]bool {
	names := map[string]bool{}
	for _, row := range l.Rows {
		names[row.File] = true
	}
	delete(names, "")
	return names
}

// owner returns the recording that a label file is named after: beside it or, from a folder of label files, at any depth.
// If there is none, it returns the name that was looked for.
func (j *joiner) owner(stem, source string) (name string, ok bool) {
	whole := strings.TrimSuffix(j.nameOf(source), filepath.Ext(source)) // a recording's name may itself end in "_labels"
	folders := strings.Split(path.Dir(stem), "/")
	for _, name := range []string{whole, stem} {
		if j.index.Near(path.Dir(name), path.Base(name)) != nil {
			return path.Base(name), true
		}
	}
	if at := slices.IndexFunc(folders, labelsName.MatchString); at >= 0 {
		for _, above := range [][]string{folders[:at], nil} {
			if name := path.Join(slices.Concat(above, folders[at+1:], []string{path.Base(stem)})...); j.index.Find(name) != nil {
				return name, true
			}
		}
	}
	return stem, false
}

// textFiles lists the files that may hold labels: among the recordings, above them, or in a folder named for labels.
// In elsewhere, it returns one text file from each other folder, so that misplaced labels can be reported.
func (p *part) textFiles() (sources, elsewhere []string) {
	hasAudio := map[string]bool{filepath.Clean(p.Audio): true}
	for _, f := range p.files {
		for dir := filepath.Dir(f.path); !hasAudio[dir]; dir = filepath.Dir(dir) {
			hasAudio[dir] = true
		}
	}
	isExcluded := p.exclusion()
	var visit func(dir string, inLabels bool)
	visit = func(dir string, inLabels bool) {
		entries, _ := os.ReadDir(dir) // listing the recordings has reported such faults
		sampled := false
		for _, entry := range entries {
			switch child := filepath.Join(dir, entry.Name()); {
			case strings.HasPrefix(entry.Name(), "."):
			case entry.IsDir() || hasAudio[child] || !inLabels && labelsName.MatchString(entry.Name()):
				visit(child, inLabels || labelsName.MatchString(entry.Name()))
			case !IsTable(child) || isExcluded(child) || slices.ContainsFunc(p.parts, func(other *part) bool { return other.Table == child }):
			case guess.Is(child):
				if inLabels || hasAudio[dir] {
					p.add(detected, place{path: child}, "it is as detect wrote it; to use it as labels, correct it or delete %s", filepath.Base(guess.Mark(child)))
				}
			case filepath.Ext(child) == ".tsv" && labels.HoldsScores(child):
			case inLabels || hasAudio[dir]:
				sources = append(sources, child)
			case !sampled:
				sampled, elsewhere = true, append(elsewhere, child)
			}
		}
	}
	visit(filepath.Clean(p.Audio), len(p.files) == 0)
	return sources, elsewhere
}
