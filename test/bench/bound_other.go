//go:build !linux

package main

func (*subject) bound() { panic("the benchmark runs on Linux only") }
