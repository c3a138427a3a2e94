// The Packproof adapter for unpack.go.
package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
)

type request struct {
	ID               int64
	Op, Input, Store string
	Limits           Limits
}

type reply = map[string]any

func answer(r request) reply {
	if r.Op == "hello" {
		return reply{
			"protocol": 1, "name": "Go example", "limits": "configurable",
			"ops": []string{"archive.extract"}, "formats": []string{"zip", "tar.gz"},
		}
	}
	// A panic ends the process, which Packproof counts as a crash.
	err := Extract(r.Input, r.Store, r.Limits)
	switch {
	case err == nil:
		return reply{"id": r.ID, "result": "Ok"}
	case errors.Is(err, ErrUnsupported):
		return reply{"id": r.ID, "result": "Unsupported", "message": err.Error()}
	default:
		return reply{"id": r.ID, "result": "Damaged", "message": err.Error()}
	}
}

func main() {
	requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		r := request{Limits: DefaultLimits} // "limits": null leaves these in place.
		if err := requests.Decode(&r); err == io.EOF {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		if err := replies.Encode(answer(r)); err != nil {
			log.Fatal(err)
		}
	}
}
