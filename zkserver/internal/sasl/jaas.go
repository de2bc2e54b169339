package sasl

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// jaasToken matches a comment, a quoted string, a word or any other one character.
var jaasToken = regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"|[\pL\pN_$.*-]+|[^\s\p{Z}]`)

var unescape = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n", `\t`, "\t", `\r`, "\r", `\`, "")

// Users returns the passwords that one section of a JAAS file gives, as in
//
//	Server { org.apache.zookeeper.server.auth.DigestLoginModule required user_bob="secret"; };
//
// Its errors quote nothing of the file.
func Users(file, section string) (map[string]string, error) {
	tokens, err := sectionOf(file, section)
	if err != nil {
		return nil, err
	}
	users := map[string]string{}
	for i, token := range tokens {
		if strings.HasSuffix(token, "Krb5LoginModule") {
			return nil, errors.New("this server has no Kerberos, only DIGEST-MD5")
		}
		user, isUser := strings.CutPrefix(unquote(token), "user_")
		if !isUser || (i > 0 && tokens[i-1] == "=") {
			continue
		}
		if rest := tokens[i+1:]; len(rest) < 3 || rest[0] != "=" || !isValue(rest[1]) || (rest[2] != ";" && rest[2] != "}" && !isValue(rest[2])) {
			return nil, fmt.Errorf(`the section %s has a user that is not user_NAME="PASSWORD"`, section)
		}
		users[user] = unquote(tokens[i+2])
	}
	if len(users) == 0 {
		return nil, fmt.Errorf(`the section %s has no user_NAME="PASSWORD"`, section)
	}
	return users, nil
}

var isValue = regexp.MustCompile(`^(".*"$|[\pL\pN_$.*-])`).MatchString

// sectionOf returns the tokens after a section's opening brace, up to and including its closing one.
func sectionOf(file, section string) (tokens []string, _ error) {
	inside, previous := false, ""
	for _, token := range jaasToken.FindAllString(file, -1) {
		switch {
		case strings.HasPrefix(token, "//") || strings.HasPrefix(token, "/*"):
		case inside && token == "}":
			return append(tokens, token), nil
		case inside:
			tokens = append(tokens, token)
		default:
			inside, previous = token == "{" && unquote(previous) == section, token
		}
	}
	return nil, fmt.Errorf("it has no section %s { ... }", section)
}

func unquote(token string) string {
	if len(token) < 2 || token[0] != '"' {
		return token
	}
	return unescape.Replace(token[1 : len(token)-1])
}
