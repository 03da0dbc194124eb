package labels

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A role is what a column says about its rows.
type role int

const (
	fileRole role = iota
	folderRole
	onsetRole
	offsetRole
	durationRole
	fileOffsetRole // in Raven's tables, the onset within the row's own recording
	classRole
	valueRole
	scoreRole // a detector's
	roles
)

var roleNames = [roles]string{"file", "folder", "onset", "offset", "duration", "file_offset", "class", "value", "score"}

// columnNames lists each role's usual names, best first, as [parseName] reduces them.
var columnNames = [roles]string{
	fileRole: "beginpath beginfile filename file recording audiofile soundfile soundfiles filepath path " +
		"infile fname audiofilename audiopath wavfile recordingname recordingid clipname notatedpath audio",
	folderRole:     "folder directory dir indir",
	onsetRole:      "onset start begin tmin tstart t0 xmin from",
	offsetRole:     "offset end stop tmax tend tstop t1 xmax to finish",
	durationRole:   "duration dur delta length",
	fileOffsetRole: "fileoffset begfile",
	classRole: "eventlabels eventlabel labels label manualid class classes annotation species event category commonname speciescode " +
		"calltype soundtype primarylabel classname scientificname",
	valueRole: "present presence valid validation validated verified verification correct confirmed value",
	scoreRole: "score detprob classprob autoid matchratio logit logits prediction probability prob confidence conf",
}

var (
	// timeWords find the times among names of a table's own, such as call_start.
	timeWords = map[role]*regexp.Regexp{onsetRole: regexp.MustCompile(`onset|start|begin`), offsetRole: regexp.MustCompile(`offset|end$|^end|stop`)}
	// notSeconds matches such names when they count something else.
	notSeconds = regexp.MustCompile(`frame|min$|minute|hour|index|idx|bin$|file|date|clock|utc|freq|hz`)
	// classWords make a column of words the likelier one to hold the classes.
	classWords = regexp.MustCompile(`label|class|species|taxon|call|sound|^tags?\d*$|^name$|^text$|^value$`)
	// otherWords name what is neither a time nor a class: counters, measurements, people, places and remarks.
	otherWords = regexp.MustCompile(`^(id|index|idx|row|no|nr|number|unnamed\d*|selec(tion)?|view|channel|sequence|occupancy|take|fold|split|subset|` +
		`fmin|fmax|low|high|snr|lat(itude)?|lon(gitude)?|lng|temp(erature)?|year|month|day|hour|week|rate|samplerate|` +
		`by|user(name)?|person|initials|site|location|station|device|recorder|source|url|tier|checked|reviewed|done)$|` +
		`^(begin|end|pfc).|freq|date|clock|relative$|quality|rating|certainty|confidence|licen[cs]e|` +
		`note|comment|remark|analyst|annotator|label+er|observer|reviewer|author|recordist|(label+ed|annotated|created|checked)(by|at)`)
)

// A unit is what a column of times counts.
type unit int

const (
	seconds unit = iota
	milliseconds
	samples
)

var unitWords = map[string]unit{
	"s": seconds, "sec": seconds, "secs": seconds, "second": seconds, "seconds": seconds, "hh": seconds, "mm": seconds, "ss": seconds,
	"in": seconds, "time": seconds, "times": seconds,
	"ms": milliseconds, "msec": milliseconds, "millis": milliseconds, "milliseconds": milliseconds,
	"samp": samples, "sample": samples, "samples": samples,
}

// parseName reduces a column's name to lower-case letters and digits, without the words that only give a unit of time:
// "Start Time (ms)" and "startMs" are both "start".
func parseName(name string) (key string, u unit) {
	var spaced []rune
	for _, r := range name {
		if unicode.IsUpper(r) && spaced != nil && unicode.IsLower(spaced[len(spaced)-1]) {
			spaced = append(spaced, ' ')
		}
		spaced = append(spaced, r)
	}
	words := strings.FieldsFunc(strings.ToLower(string(spaced)), isFiller)
	if len(words) > 1 && words[0] == "time" {
		words[0], words[1] = words[1], words[0]
	}
	for i, word := range words {
		if wordUnit, ok := unitWords[word]; !ok || i == 0 {
			key += word
		} else if !slices.Contains(words, "ss") { // hh:mm:ss.ms is a clock
			u = max(u, wordUnit)
		}
	}
	if stem, ok := strings.CutSuffix(key, "time"); ok && stem != "" {
		key = stem
	}
	return key, u
}

func isFiller(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func fold(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), isFiller), "")
}

// A meaning is a usual name's role, and its place among that role's names.
type meaning struct {
	role role
	rank int
}

var meanings = func() map[string]meaning {
	all := map[string]meaning{}
	for r, names := range columnNames {
		for rank, name := range strings.Fields(names) {
			all[name] = meaning{role(r), rank}
		}
	}
	return all
}()

// Columns gives for each role a column's name or, in a table without a header, its number from 1. [NoColumn] says that
// no column has the role.
type Columns struct {
	File, Folder, Onset, Offset, Duration, FileOffset, Class, Value, Score string
}

// NoColumn stands in [Columns] for a role that no column has.
const NoColumn = "none"

// ColumnsKey is the setting that holds [Columns], for messages.
const ColumnsKey = "labels.columns"

func (c *Columns) byRole() [roles]*string {
	return [roles]*string{&c.File, &c.Folder, &c.Onset, &c.Offset, &c.Duration, &c.FileOffset, &c.Class, &c.Value, &c.Score}
}

// ParseColumns reads items such as "class=Species" and "onset=1".
func ParseColumns(items []string) (c Columns, err error) {
	for _, item := range items {
		name, column, _ := strings.Cut(item, "=")
		at := slices.Index(roleNames[:], strings.ToLower(strings.TrimSpace(name)))
		if column = strings.TrimSpace(column); at < 0 || column == "" {
			return c, fmt.Errorf("must list items ROLE=COLUMN, with a role among %s, not %.80q", strings.Join(roleNames[:], ", "), item)
		}
		if *c.byRole()[at] != "" {
			return c, fmt.Errorf("names two columns for %s", roleNames[at])
		}
		*c.byRole()[at] = column
	}
	return c, nil
}

// Items is the inverse of [ParseColumns].
func (c Columns) Items() (items []string) {
	for r, column := range c.byRole() {
		if *column != "" {
			items = append(items, roleNames[r]+"="+*column)
		}
	}
	return items
}

// setting spells the flag that adds items to the columns that are already set by hand, for pasting into a shell.
func (r Reader) setting(items ...string) string {
	for _, earlier := range r.Columns.Items() {
		role, _, _ := strings.Cut(earlier, "=")
		if !slices.ContainsFunc(items, func(item string) bool { return strings.HasPrefix(item, role+"=") }) {
			items = append(items, earlier)
		}
	}
	list := strings.Join(items, ",")
	if strings.Count(list, ",") >= len(items) { // a name holds a comma
		list = strings.ReplaceAll(fmt.Sprintf("%q", items), `" "`, `","`)
	}
	return "--set '" + ColumnsKey + "=" + strings.ReplaceAll(list, "'", `'\''`) + "'"
}
