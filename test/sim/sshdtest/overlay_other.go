//go:build !linux

package sshdtest

import "errors"

func overlay(map[string]string) error { return errors.ErrUnsupported }

func onMainThread() bool { return false }
