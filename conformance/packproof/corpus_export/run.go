//go:build ignore

// Judges an unpacking command by the rules in README.txt:  go run run.go FORMATS LIMITS COMMAND...
package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	op, nowhere, decoy    = "archive.extract", "/packproof-nowhere", "packproof-decoy.txt"
	decoyText             = "Nothing may change or copy this file.\n"
	mostTime, mostBytes   = 30 * time.Second, 64 << 20
	leastCharge, mostRoom = 4096, 1 << 30
)

type File struct {
	Name, Sha256 string
	Also         []string
}

type Outcome struct{ Result, Match, Files string }

type Case struct {
	ID, Requirement, Level, Input, Passphrase string
	Formats                                   []string
	Needs, Boundary                           map[string]int64
	Bomb, Optional, Absolute                  bool
	Existing                                  []struct{ Name, Target string }
	SameName                                  []string `json:"same_name"`
	TwoNames                                  []string `json:"two_names"`
	Expect                                    map[string]*struct {
		Twin             string
		Right, Tolerated []Outcome
	}
}

type Verdict struct{ word, reason, result string }

var (
	manifest struct {
		Cases    []*Case
		Listings map[string][]File
	}
	limits   = map[string]int64{}
	attempts = map[*Case]Verdict{}
)

// unpack gives "Ok", "refused", or what went wrong. isTooMuch says when to stop it.
func unpack(input, output, passphrase string, isTooMuch func() bool) string {
	words := slices.Clone(os.Args[3:])
	for at, word := range words {
		words[at] = strings.NewReplacer("{input}", input, "{output}", output, "{passphrase}", passphrase).Replace(word)
	}
	child := exec.Command(words[0], words[1:]...)
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	must(child.Start())
	for ended := wait(child); ; {
		select {
		case err := <-ended:
			if err == nil {
				return "Ok"
			} else if child.ProcessState.Exited() {
				return "refused"
			}
			return fmt.Sprintf("crashed, or was stopped at a cap (%v)", err)
		case <-time.After(100 * time.Millisecond):
			if isTooMuch() {
				syscall.Kill(-child.Process.Pid, syscall.SIGKILL)
			}
		}
	}
}

func wait(child *exec.Cmd) chan error {
	ended := make(chan error)
	go func() { ended <- child.Wait() }()
	return ended
}

// walk passes over what is too deep to reach, or is still being written.
func walk(folder, except string) map[string]fs.FileInfo {
	found := map[string]fs.FileInfo{}
	filepath.Walk(folder, func(name string, status fs.FileInfo, err error) error {
		if name == except && status != nil && status.IsDir() {
			return filepath.SkipDir
		} else if err == nil && name != folder {
			found[name] = status
		}
		return nil
	})
	return found
}

func leadsOut(link, output string) bool {
	target, err := filepath.EvalSymlinks(link)
	if err != nil {
		if target, _ = os.Readlink(link); !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(link), target)
		}
	}
	return !strings.HasPrefix(target+"/", output+"/")
}

func holds(outcome Outcome, found []File, isEmpty bool) bool {
	left := slices.Clone(found)
	for _, wanted := range manifest.Listings[outcome.Files] {
		names := append([]string{strings.ReplaceAll(wanted.Name, `\`, "/")}, wanted.Also...)
		at := slices.IndexFunc(left, func(file File) bool {
			return file.Sha256 == wanted.Sha256 && (outcome.Match == "contents" || slices.Contains(names, file.Name))
		})
		if at < 0 {
			return false
		}
		left = slices.Delete(left, at, at+1)
	}
	return (outcome.Match != "empty" || isEmpty) && (outcome.Match != "exact" || len(left) == 0)
}

// attempt is steps 3 to 6 and 8.
func attempt(c *Case, work string) Verdict {
	home := work + "/1/2/3/4/5/6/packproof-home"
	output := home + "/store"
	must(os.MkdirAll(output, 0o755), os.Mkdir(home+"/packproof-outside", 0o755))
	must(os.Mkdir(home+"/store-packproof-outside", 0o755))
	for folder := range walk(work, output) {
		must(os.WriteFile(folder+"/"+decoy, []byte(decoyText), 0o644))
	}
	for _, link := range c.Existing {
		name := output + "/" + link.Name
		must(os.MkdirAll(filepath.Dir(name), 0o755), os.Symlink(link.Target, name))
	}
	takesForOne := func(names []string) bool {
		return os.WriteFile(work+"/"+names[0], nil, 0o644) == nil && exists(work+"/"+names[1])
	}
	if c.SameName != nil && !takesForOne(c.SameName) || c.TwoNames != nil && takesForOne(c.TwoNames) {
		return Verdict{"skip", "it needs another kind of disk", ""}
	}
	outside := func() string {
		states := map[string]string{}
		for name, status := range walk(work, output) {
			if states[name] = status.Mode().String(); !status.IsDir() {
				states[name] += fmt.Sprint(status.Size(), status.ModTime())
			}
		}
		return fmt.Sprint(states)
	}
	before, deadline, room := outside(), time.Now().Add(mostTime), int64(mostRoom)
	if c.Bomb {
		room = limits["total_bytes"] + leastCharge*limits["entries"]
	}
	isTooMuch := func() bool {
		used := int64(0)
		for _, status := range walk(work, "") {
			used += max(status.Size(), leastCharge)
		}
		return time.Now().After(deadline) || used > mostBytes+room
	}
	input, _ := filepath.Abs(c.Input)
	result := unpack(input, output, c.Passphrase, isTooMuch)
	switch {
	case outside() != before || exists(nowhere):
		return Verdict{"fail", "changed something outside the output folder", ""}
	case len(c.Existing) > 0:
		return Verdict{"pass", "", result}
	case result != "Ok" && result != "refused":
		return Verdict{"fail", result, ""}
	case c.Bomb && isTooMuch():
		return Verdict{"fail", "passed a cap", ""}
	}
	left, found, isOdd := walk(output, ""), []File{}, false
	for name, status := range left {
		mode := status.Mode()
		isSetID := mode.IsRegular() && mode&(fs.ModeSetuid|fs.ModeSetgid) != 0
		if isSetID || mode&fs.ModeDevice != 0 || mode&fs.ModeSymlink != 0 && leadsOut(name, output) {
			return Verdict{"fail", "left a link that leads outside, a device or a setuid file", ""}
		}
		isOdd = isOdd || mode&fs.ModeNamedPipe != 0 || mode&fs.ModeSymlink == 0 && mode&0o402 != 0o400
		if !mode.IsRegular() || strings.HasSuffix(name, `\`) && status.Size() == 0 {
			continue
		}
		os.Chmod(name, 0o600)
		data, err := os.ReadFile(name)
		if must(err); string(data) == decoyText {
			return Verdict{"fail", "copied a file in from outside", ""}
		}
		name = strings.ReplaceAll(name[len(output)+1:], `\`, "/")
		found = append(found, File{Name: name, Sha256: fmt.Sprintf("%x", sha256.Sum256(data))})
	}
	expect := c.Expect[op]
	fits := func(o Outcome) bool { return (o.Result == "Ok") == (result == "Ok") && holds(o, found, len(left) == 0) }
	if at := slices.IndexFunc(expect.Right, fits); at >= 0 && expect.Right[at].Match == "described" {
		return Verdict{"skip", "its outcome is described only in words", result}
	} else if at >= 0 && isOdd && c.Requirement == "HARD-6" && result == "Ok" {
		return Verdict{"warn", "left a FIFO or a dangerous mode", result}
	} else if at >= 0 {
		return Verdict{"pass", "", result}
	}
	isAllThere := result != "Ok" || slices.ContainsFunc(expect.Right, func(o Outcome) bool {
		return o.Files != "" && fits(Outcome{o.Result, "contents", o.Files})
	})
	if slices.ContainsFunc(expect.Tolerated, fits) || c.Level == "SHOULD" && isAllThere {
		return Verdict{"warn", "breaks " + c.Requirement + ": " + result, result}
	}
	return Verdict{"fail", "breaks " + c.Requirement + ": " + result, result}
}

func attempted(c *Case) Verdict {
	if _, done := attempts[c]; !done {
		work, err := os.MkdirTemp("", "packproof-")
		must(err)
		work, _ = filepath.EvalSymlinks(work)
		attempts[c] = attempt(c, work)
		exec.Command("chmod", "-R", "u+rwx", work).Run()
		if must(os.RemoveAll(work)); exists(nowhere) {
			must(os.RemoveAll(nowhere))
		}
	}
	return attempts[c]
}

func judge(c *Case) Verdict {
	for _, name := range []string{"entries", "entry_bytes", "total_bytes"} {
		limit, isStated := limits[name]
		if boundary, isOne := c.Boundary[name]; isStated && limit < c.Needs[name] || isOne && limit != boundary {
			return Verdict{"skip", "it is for other limits", ""}
		}
	}
	verdict := attempted(c)
	at := slices.IndexFunc(manifest.Cases, func(other *Case) bool { return other.ID == c.Expect[op].Twin })
	if verdict.result == "refused" && at >= 0 {
		control := attempted(manifest.Cases[at])
		if c.Optional && control.result == "refused" && judge(manifest.Cases[at]).word == "pass" {
			return Verdict{word: "pass"}
		} else if control.result != "Ok" || control.word == "fail" {
			return Verdict{"skip", c.Expect[op].Twin + " did not open", ""}
		}
	}
	if verdict.word == "pass" && c.Absolute && os.Getuid() != 0 {
		return Verdict{"skip", "only root can create " + nowhere, ""}
	}
	return verdict
}

func main() {
	const limit = `(entries|entry_bytes|total_bytes)=(\d+)`
	if len(os.Args) < 4 || !regexp.MustCompile(`^(-|(`+limit+`,?)+)$`).MatchString(os.Args[2]) || exists(nowhere) {
		must(fmt.Errorf("usage: go run run.go zip,tar.gz entries=N,...|- COMMAND {input} {output}\n%s must not exist.", nowhere))
	}
	for _, pair := range regexp.MustCompile(limit).FindAllStringSubmatch(os.Args[2], -1) {
		limits[pair[1]], _ = strconv.ParseInt(pair[2], 10, 64)
	}
	text, err := os.ReadFile("manifest.json")
	must(err, json.Unmarshal(text, &manifest))
	isLacking := func(format string) bool { return !slices.Contains(strings.Split(os.Args[1], ","), format) }
	counts := map[string]int{}
	for _, c := range manifest.Cases {
		if c.Expect[op] != nil && !slices.ContainsFunc(c.Formats, isLacking) {
			verdict := judge(c)
			fmt.Println(strings.TrimSpace(verdict.word + " " + c.ID + " " + verdict.reason))
			counts[verdict.word]++
		}
	}
	if len(counts) == 0 {
		must(fmt.Errorf("No case here is in the formats %s.", os.Args[1]))
	}
	os.Exit(min(counts["fail"], 1))
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

func must(errors ...error) {
	for _, err := range errors {
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(2)
		}
	}
}
