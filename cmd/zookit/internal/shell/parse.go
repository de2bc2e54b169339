package shell

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/zookit/zookit/recipes"
)

// word is a part of a line. A quoted one is never a flag.
type word struct {
	text   string
	quoted bool
}

const blanks = " \t\r\n"

// split follows zkCli.sh: a quote counts only at the start of a word, so that
// {"a":1} is data, and a backslash is a character like any other.
func split(line string) (words []word, _ error) {
	for line = strings.TrimLeft(line, blanks); line != ""; line = strings.TrimLeft(line, blanks) {
		if quote := line[:1]; quote == `"` || quote == "'" {
			text, rest, closed := strings.Cut(line[1:], quote)
			switch {
			case !closed:
				return nil, fmt.Errorf("a %s is not closed", quote)
			case rest != "" && !strings.Contains(blanks, rest[:1]):
				return nil, errors.New(`a closing quote must end its word; put text that holds " between ', and the reverse`)
			}
			words, line = append(words, word{text, true}), rest
			continue
		}
		end := strings.IndexAny(line+" ", blanks)
		words, line = append(words, word{text: line[:end]}), line[end:]
	}
	return words, nil
}

// call is a command's flags and arguments.
type call struct {
	flags map[byte]string
	args  []string
	json  bool
}

// parse refuses surplus arguments, where zkCli.sh would store half of the data.
func (c command) parse(words []word) (call, error) {
	parsed := call{flags: map[byte]string{}}
	for onlyArgs := false; len(words) > 0; {
		w := words[0]
		var err error
		switch words = words[1:]; {
		case onlyArgs || !w.isFlag():
			parsed.args = append(parsed.args, w.text)
		case w.text == "--":
			onlyArgs = true
		case w.text == "--json":
			parsed.json = true
		default:
			if words, err = c.parseFlags(w.text[1:], words, parsed.flags); err != nil {
				return parsed, fmt.Errorf("%w\n%s", err, c.usage())
			}
		}
	}
	switch n := len(parsed.args); {
	case n < c.min:
		return parsed, errors.New(c.usage())
	case n > c.max:
		return parsed, fmt.Errorf("too many arguments; put quotes around text that has spaces\n%s", c.usage())
	}
	return parsed, nil
}

// isFlag takes a negative number for data.
func (w word) isFlag() bool {
	return !w.quoted && len(w.text) > 1 && w.text[0] == '-' && (w.text[1] < '0' || w.text[1] > '9')
}

// parseFlags takes a run of letters such as "es", and returns the words left over.
func (c command) parseFlags(letters string, rest []word, into map[byte]string) ([]word, error) {
	for i := range len(letters) {
		letter, value := letters[i], letters[i+1:]
		switch {
		case letter == ':' || strings.IndexByte(c.flags, letter) < 0:
			return nil, fmt.Errorf("unknown flag -%c; put -- before data that starts with a dash", letter)
		case !strings.Contains(c.flags, string(letter)+":"):
			into[letter] = ""
			continue
		case value == "" && len(rest) == 0:
			return nil, fmt.Errorf("-%c needs a value", letter)
		case value == "":
			value, rest = rest[0].text, rest[1:]
		}
		into[letter] = value
		break
	}
	return rest, nil
}

func (c call) has(flag byte) bool {
	_, given := c.flags[flag]
	return given
}

// path is the first argument, or the root where that may be left out.
func (c call) path() string {
	if len(c.args) == 0 {
		return "/"
	}
	return c.args[0]
}

func (c call) number(flag byte, bits int, otherwise int64) (int64, error) {
	if !c.has(flag) {
		return otherwise, nil
	}
	n, err := strconv.ParseInt(c.flags[flag], 10, bits)
	if err != nil {
		return 0, fmt.Errorf("-%c needs a whole number of at most %d bits, not %q", flag, bits, c.flags[flag])
	}
	return n, nil
}

func (c call) version() (int32, error) {
	n, err := c.number('v', 32, int64(recipes.AnyVersion))
	return int32(n), err
}
