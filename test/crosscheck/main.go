// Command crosscheck type-checks the module for other platforms. It works from
// source, so it takes seconds where a cross-compile takes minutes.
//
//	go run ./test/crosscheck linux/arm64 darwin/arm64
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: crosscheck OS/ARCH...")
	}
	for _, target := range os.Args[1:] {
		if err := check(target); err != nil {
			log.Fatalf("%s: %v", target, err)
		}
	}
}

func check(target string) error {
	goos, goarch, ok := strings.Cut(target, "/")
	if !ok {
		return errors.New("write a target as OS/ARCH, such as linux/arm64")
	}
	loaded, err := packages.Load(&packages.Config{
		Mode: packages.NeedTypes | packages.NeedImports | packages.NeedDeps, // without NeedDeps, it compiles the imports
		Env:  append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch, "CGO_ENABLED=0"),
	}, "gateway/...")
	if err != nil {
		return err
	}
	if len(loaded) == 0 {
		return errors.New("found no packages; run this inside the repository")
	}
	if n := packages.PrintErrors(loaded); n > 0 {
		return fmt.Errorf("%d errors", n)
	}
	return nil
}
