package train

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// fetchBackbone reads the release that the settings name, if any, and downloads it if the user's cache lacks it.
func fetchBackbone(ctx context.Context, c Config, screen *display) (Config, error) {
	release, err := c.MissingBackbone()
	if release == nil {
		return c, err
	}
	folder, err := downloadFolder()
	if err != nil {
		return c, fmt.Errorf("there is no folder for downloads (%w): get %s, and give its path", err, release.Address)
	}
	path, err := release.Fetch(ctx, folder, screen.out, func(done, total int) {
		if screen.due() {
			screen.progress(done>>10, max(done, total)>>10, "KiB downloaded")
		}
	})
	if err != nil {
		return c, err
	}
	if err := c.ReadBackbone(path); err != nil {
		return c, fmt.Errorf("%w. If you remove it, %s is downloaded anew", err, release.Name)
	}
	return c, nil
}

func downloadFolder() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "resct-gpu", "pretrained"), err
}
