package config_test

import (
	"gateway/channels/all"
	"gateway/config"
)

func init() { config.Platforms = all.Platforms.Config() }
