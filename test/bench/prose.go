package main

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
)

// random is seeded anew in each run, so that no figure rests on an input that the code was tuned to.
var random = rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))

func word() string {
	letters := make([]byte, 4+random.IntN(7))
	for i := range letters {
		letters[i] = byte('a' + random.IntN(26))
	}
	return string(letters)
}

func sentence() string {
	return strings.Join(several(4+random.IntN(8), func(int) string { return word() }), " ") + "."
}

func prose(lines int) string {
	return strings.Join(several(lines, func(int) string { return sentence() }), "\n") + "\n"
}

func several[T any](n int, one func(i int) T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = one(i)
	}
	return all
}

func asJSON(v any) string { return string(must(json.Marshal(v))) }
