package display

import (
	"fmt"
	"os"
	"time"
)

// Progress counts the bytes written to it, and shows the count on standard error:
// in place on a terminal, and otherwise as a line now and then.
type Progress struct {
	verb        string
	done, total int64
	inPlace     bool
	shownAt     time.Time
}

// NewProgress takes a total of 0 if that is unknown.
func NewProgress(verb string, total int64) *Progress {
	return &Progress{verb: verb, total: total, inPlace: IsTerminal(Guard(os.Stderr)), shownAt: time.Now()}
}

func (p *Progress) Write(b []byte) (int, error) {
	first := p.done == 0
	p.done += int64(len(b))
	switch since := time.Since(p.shownAt); {
	case p.inPlace && (first || since > time.Second/10 || p.done == p.total):
		fmt.Fprintf(os.Stderr, "\r%s: %-24s", p.verb, p)
	case since > 5*time.Second:
		fmt.Fprintf(os.Stderr, "%s: %s\n", p.verb, p)
	default:
		return len(b), nil
	}
	p.shownAt = time.Now()
	return len(b), nil
}

// Close ends the line on a terminal.
func (p *Progress) Close() {
	if p.inPlace && p.done > 0 {
		fmt.Fprintf(os.Stderr, "\r%s: %-24s\n", p.verb, p)
	}
}

func (p *Progress) String() string {
	size := fmt.Sprintf("%.1f MiB", float64(p.done)/(1<<20))
	if p.done < 1<<20 {
		size = fmt.Sprintf("%.1f KiB", float64(p.done)/(1<<10))
	}
	if p.total > 0 {
		size += fmt.Sprintf(" (%d%%)", p.done*100/p.total)
	}
	return size
}
