package shell

import (
	"context"
	"fmt"
	"math"
	"path"
	"strings"

	"github.com/zookit/zookit/cmd/zookit/internal/display"
)

const previewLength = 60

func (s *shell) tree(ctx context.Context, c call) (result, error) {
	depth, err := c.number('d', 32, math.MaxInt32)
	if err != nil {
		return result{}, err
	}
	top, err := s.walk(ctx, c.path(), int(depth), func(ctx context.Context, b *branch) (names []string, err error) {
		data, stat, err := s.client.Get(ctx, b.Path)
		if err != nil {
			return nil, err
		}
		b.node = nodeAt(b.Path, stat)
		if b.Data = display.DataOf(data); !s.json && !c.json {
			b.Data = preview(b.Data)
		}
		if stat.NumChildren > 0 {
			names, _, err = s.client.Children(ctx, b.Path)
		}
		return names, err
	})
	if err != nil {
		return result{}, err
	}
	var drawing strings.Builder
	top.draw(&drawing, top.Path, "")
	return result{drawing.String(), top}, top.refusals()
}

// preview keeps no more than is drawn, so that a large tree fits in memory.
func preview(data display.Data) display.Data {
	if data.Text == nil {
		return display.Data{}
	}
	return display.Data{Text: new(fmt.Sprintf("%.*s", previewLength, *data.Text))}
}

func (b *branch) draw(out *strings.Builder, label, indent string) {
	fmt.Fprintf(out, "%s%s\n", label, b.describe())
	for i, child := range b.Children {
		twig, below := "├── ", "│   "
		if i == len(b.Children)-1 {
			twig, below = "└── ", "    "
		}
		child.draw(out, indent+twig+path.Base(child.Path), indent+below)
	}
}

func (b *branch) describe() (text string) {
	var notes []string
	switch size := b.Stat.DataLength; {
	case b.err != nil:
		return " (no permission)"
	case size == 0:
	case b.Text == nil:
		notes = append(notes, fmt.Sprintf("%d bytes, binary", size))
	case len(*b.Text) < size:
		text, notes = " = "+display.Line(*b.Text)+"…", append(notes, fmt.Sprintf("%d bytes", size))
	default:
		text = " = " + display.Line(*b.Text)
	}
	if b.Stat.EphemeralOwner != 0 {
		notes = append(notes, "ephemeral")
	}
	if len(b.Children) == 0 && b.Stat.NumChildren > 0 {
		notes = append(notes, fmt.Sprintf("children: %d", b.Stat.NumChildren))
	}
	if len(notes) > 0 {
		text += " (" + strings.Join(notes, ", ") + ")"
	}
	return text
}
