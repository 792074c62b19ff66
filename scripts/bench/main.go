// Bench times mcpbridge beside its peers in one run and prints a Markdown table.
// scripts/bench.sh installs the peers and runs it.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// sessionCalls is about what one working session makes. Node's compiler goes on speeding a peer up for thousands more.
const sessionCalls = 200

// suites holds each file's benchmarks by name.
var suites = map[string]func(*bench){}

// bench is what a suite works with.
type bench struct {
	binary string // mcpbridge
	peers  string // holds node_modules/.bin and conda/bin
	data   string // public test data; may be ""
	work   string // a scratch folder, and every server's home
	rows   []row
}

// row is one comparison. Without a peer, its goal is absolute.
type row struct {
	work       string
	ours       figure
	peer       string
	theirs     figure
	atLeast    float64 // the goal for theirs/ours
	atMost     figure  // the goal for ours
	moreIsGood bool
}

type figure struct {
	value float64
	unit  string
}

func elapsed(d time.Duration) figure { return figure{float64(d) / float64(time.Millisecond), "ms"} }

func (f figure) String() string {
	switch {
	case f.unit == "":
		return ""
	case f.value >= 100:
		return fmt.Sprintf("%.0f %s", f.value, f.unit)
	}
	return fmt.Sprintf("%.3g %s", f.value, f.unit)
}

// ratio is how many times better ours is.
func (r row) ratio() float64 {
	if r.moreIsGood {
		return r.ours.value / r.theirs.value
	}
	return r.theirs.value / r.ours.value
}

func (r row) met() bool {
	return (r.atLeast == 0 || r.ratio() >= r.atLeast) && (r.atMost.unit == "" || r.ours.value <= r.atMost.value)
}

func (r row) String() string {
	ratio, goal := "", ""
	if r.peer != "" {
		ratio = fmt.Sprintf("%.3g×", r.ratio())
	}
	if r.atLeast > 0 {
		goal = fmt.Sprintf("≥ %.2g×", r.atLeast)
	} else if r.atMost.unit != "" {
		goal = "≤ " + r.atMost.String()
	}
	if !r.met() {
		goal += " **missed**"
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s | %s |", r.work, r.ours, r.peer, r.theirs, ratio, goal)
}

func (b *bench) report(r row) {
	b.rows = append(b.rows, r)
	fmt.Println(r)
}

func (b *bench) npm(name string) string   { return filepath.Join(b.peers, "node_modules", ".bin", name) }
func (b *bench) conda(name string) string { return filepath.Join(b.peers, "conda", "bin", name) }

// folder makes a folder under the scratch one.
func (b *bench) folder(name string) string {
	path := filepath.Join(b.work, name)
	check(os.MkdirAll(path, 0o755))
	return path
}

// medians times the contenders in turns, so that a noisy moment hits them alike.
func medians(runs int, contenders ...func()) []figure {
	const turns = 5
	samples := make([][]time.Duration, len(contenders))
	for _, run := range contenders {
		for range max(runs/5, 1) {
			run()
		}
	}
	for range min(turns, runs) {
		for i, run := range contenders {
			for range max(runs/turns, 1) {
				started := time.Now()
				run()
				samples[i] = append(samples[i], time.Since(started))
			}
		}
	}
	figures := make([]figure, len(contenders))
	for i := range samples {
		figures[i] = median(samples[i])
	}
	return figures
}

func median(samples []time.Duration) figure {
	slices.Sort(samples)
	return elapsed(samples[len(samples)/2])
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	b := new(bench)
	flag.StringVar(&b.binary, "binary", "", "the mcpbridge to time")
	flag.StringVar(&b.peers, "peers", "", "where the peers are installed")
	flag.StringVar(&b.data, "data", "", "the folder of public test data")
	chartPath := flag.String("chart", "", "where to write an SVG of the ratios")
	flag.Parse()
	b.work = must(os.MkdirTemp("", "mcpbridge-bench-"))
	defer os.RemoveAll(b.work)

	names := flag.Args()
	if len(names) == 0 {
		for name := range suites {
			names = append(names, name)
		}
		slices.Sort(names)
	}
	fmt.Println("| Work | mcpbridge | Peer | Its figure | Ratio | Goal |\n|---|--:|---|--:|--:|---|")
	for _, name := range names {
		if suites[name] == nil {
			log.Panicf("no suite is named %q", name)
		}
		suites[name](b)
	}
	if *chartPath != "" {
		check(os.WriteFile(*chartPath, chart(b.rows), 0o644))
	}
}
