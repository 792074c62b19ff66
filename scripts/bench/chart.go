package main

import (
	"bytes"
	"cmp"
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

// chart draws, as SVG, how many times better than its peer each row with a goal is.
func chart(rows []row) []byte {
	const width, rowHeight, top, parity, perDecade = 900, 22, 56, 540.0, 115.0
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
		return r.peer == "" || strings.HasPrefix(r.peer, "mcpbridge") || (r.atLeast == 0 && r.atMost.unit == "")
	})
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(b.ratio(), a.ratio()) })
	bottom := top + len(rows)*rowHeight
	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12">`+"\n", width, bottom+12)
	svg.WriteString(`<rect width="100%" height="100%" fill="white"/>` + "\n")
	svg.WriteString(`<text x="12" y="22" font-size="15" font-weight="bold">Times better than the peer (log scale); orange is short of its goal</text>` + "\n")
	for _, tick := range []float64{0.5, 1, 2, 10, 100} {
		x := parity + perDecade*math.Log10(tick)
		fmt.Fprintf(&svg, `<path d="M%.0f %dV%d" stroke="#ccc"/><text x="%[1]f" y="%[4]d" text-anchor="middle" fill="#555">%[5]g×</text>`+"\n", x, top-4, bottom, top-8, tick)
	}
	for i, r := range rows {
		y, end, colour := top+i*rowHeight, parity+perDecade*math.Log10(r.ratio()), "#2b6cb0"
		if !r.met() {
			colour = "#dd6b20"
		}
		label := html.EscapeString(strings.ReplaceAll(r.work, "`", ""))
		fmt.Fprintf(&svg, `<text x="%.0f" y="%d" text-anchor="end">%s</text>`, parity-70, y+14, label)
		fmt.Fprintf(&svg, `<rect x="%.0f" y="%d" width="%.0f" height="14" fill="%s"/>`, min(parity, end), y+3, max(math.Abs(end-parity), 1), colour)
		fmt.Fprintf(&svg, `<text x="%.0f" y="%d">%.3g×</text>`+"\n", max(parity, end)+5, y+14, r.ratio())
	}
	return append(svg.Bytes(), "</svg>\n"...)
}
