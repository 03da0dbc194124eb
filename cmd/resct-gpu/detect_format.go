package main

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/resct/resct-gpu/audio"
	"github.com/resct/resct-gpu/labels"
)

func chooseEventFormat(name, out string) (labels.Format, error) {
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(out), "."))
	if audio.HasExtension(out) || extension == "safetensors" {
		return labels.Format{}, usagef("--out %s names a recording or a model, which the events would replace", out)
	}
	if format, ok := labels.FormatNamed(extension); ok && name == "" {
		return format, nil
	}
	if format, ok := labels.FormatNamed(cmp.Or(name, "tsv")); ok {
		return format, nil
	}
	return labels.Format{}, usagef("--format is %s, not %q", labels.FormatNames(), name)
}
