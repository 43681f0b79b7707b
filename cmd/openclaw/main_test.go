package main

import (
	"flag"
	"runtime"
	"strconv"
	"testing"
)

// minParallel tests run at once, however few the cores: most of their time goes to grace periods and token lifetimes.
const minParallel = 8

// TestMain sets only the default, which -parallel overrides.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", strconv.Itoa(max(minParallel, runtime.GOMAXPROCS(0)))); err != nil {
		panic(err)
	}
	m.Run()
}
