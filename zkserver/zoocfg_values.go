package zkserver

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/zookit/zookit/zkserver/internal/wire"
)

func readSecret(path string) (string, error) {
	text, err := readText(path)
	if text = strings.TrimSpace(text); err == nil && text == "" {
		err = errors.New("the file is empty")
	}
	return text, err
}

// parsePath refuses what would quietly become another directory than was meant.
func parsePath(value string) (string, error) {
	if strings.Contains(value, `"`) || strings.HasPrefix(value, "'") || strings.HasPrefix(value, "~") {
		return "", errors.New("want a plain path: no quotes and no ~")
	}
	return value, nil
}

func parseID(value string) (int64, error) {
	id, err := strconv.ParseInt(value, 10, 64)
	if err != nil || id < 0 {
		return 0, errors.New("want a server id: a whole number, 0 or more")
	}
	return id, nil
}

func parseNumber(value string, least int) (int, error) {
	n, err := strconv.ParseInt(value, 10, 32)
	if err != nil || int(n) < least {
		return 0, fmt.Errorf("want a whole number from %d to %d", least, math.MaxInt32)
	}
	return int(n), nil
}

func parsePort(value string) (string, error) {
	port, err := strconv.ParseUint(value, 10, 16)
	if err != nil {
		return "", errors.New("want a port: a whole number up to 65535")
	}
	return strconv.FormatUint(port, 10), nil
}

func parseMillis(value string) (time.Duration, error) {
	n, err := parseNumber(value, 1)
	return time.Duration(n) * time.Millisecond, err
}

// parseTimeout takes -1 for the default, as Apache does.
func parseTimeout(value string) (time.Duration, error) {
	if value == "-1" {
		return 0, nil
	}
	return parseMillis(value)
}

// parsePurgeInterval takes 0 for never, as Apache does.
func parsePurgeInterval(value string) (time.Duration, error) {
	const century = 100 * 365 * 24
	hours, err := parseNumber(value, 0)
	return cmp.Or(time.Duration(min(hours, century))*time.Hour, -1), err
}

func parseBool(value string) (bool, error) {
	switch strings.ToLower(value) {
	case "true", "yes", "1":
		return true, nil
	case "false", "no", "0":
		return false, nil
	}
	return false, errors.New("want true or false")
}

// parseSize reads jute.maxbuffer, which is often written in hexadecimal.
func parseSize(value string) (int, error) {
	n, err := strconv.ParseInt(value, 0, 32)
	if err != nil || n < minRequestSize || n > wire.HighestMaxRequest {
		return 0, fmt.Errorf("want a number of bytes from %d to %d", minRequestSize, wire.HighestMaxRequest)
	}
	return int(n), nil
}

// parseList reads words that are parted by commas or spaces. Its result is not nil.
func parseList(value string) []string {
	return append([]string{}, strings.Fields(strings.ReplaceAll(value, ",", " "))...)
}
