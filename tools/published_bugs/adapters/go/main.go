// An adapter for each Go package. It is built with the one file that defines unpack.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

type message map[string]interface{} // Go before 1.18 has no "any".

// write is for the packages that only read.
func write(store, name string, isFolder bool, data io.Reader) error {
	path := filepath.Join(store, name)
	if isFolder {
		return os.MkdirAll(path, 0o755)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(file, data)
	return err
}

func answer(request message) (reply message) {
	if request["op"] == "hello" {
		return message{"protocol": 1, "name": "go", "ops": []string{"archive.extract"}, "formats": []string{"tar.gz", "zip"}}
	}
	reply = message{"id": request["id"]}
	defer func() {
		if cause := recover(); cause != nil {
			reply["error"] = fmt.Sprint("It panicked: ", cause)
		}
	}()
	input, err := os.Open(request["input"].(string))
	if err != nil {
		panic(err)
	}
	defer input.Close()
	if err := unpack(input, request["store"].(string)); err != nil {
		reply["result"], reply["message"] = "Damaged", err.Error()
	} else {
		reply["result"] = "Ok"
	}
	return reply
}

func main() {
	requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var request message
		if requests.Decode(&request) != nil || replies.Encode(answer(request)) != nil {
			return
		}
	}
}
