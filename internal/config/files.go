package config

import (
	"errors"
	"fmt"
)

// MaxDownloadBytes is the highest cap on a download, and the default.
const MaxDownloadBytes = 8_000_000

func (c *Config) fileSettings() []setting {
	return []setting{
		{"files.allow_downloads", "FILES_ALLOW_DOWNLOADS", "true keeps downloads as artifacts, which are not masked", into(&c.Files.AllowDownloads, value.boolean)},
		{"files.max_download_bytes", "FILES_MAX_DOWNLOAD_BYTES", "the size of the largest download to keep", c.setDownloadCap},
		{"", "DRAGON_HEAD_ALLOW_SENSITIVE_DIAGNOSTICS", "1 lets inspect show the values of cookies and storage (unsafe)", c.setSensitiveDiagnostics},
	}
}

func (c *Config) setSensitiveDiagnostics(v value) error {
	c.Privacy.SensitiveDiagnostics = v.raw == "1" || v.raw == "true"
	if !c.Privacy.SensitiveDiagnostics && v.raw != "0" && v.raw != "false" {
		return errors.New("expected 1 or 0")
	}
	return nil
}

func (c *Config) setDownloadCap(v value) error {
	if err := v.atLeast(&c.Files.MaxDownloadBytes, 1); err != nil || c.Files.MaxDownloadBytes <= MaxDownloadBytes {
		return err
	}
	return fmt.Errorf("expected at most %d", MaxDownloadBytes)
}
