// Package web embeds the <dibs-check> widget and the demo page, and serves them.
//
// "go run ./web/bundle" builds the whole widget into dist. A program built
// without that step serves the widget's source, which has no WASM and so checks
// every name remotely.
package web

import (
	"embed"
	"io/fs"
	"regexp"
	"sync"

	"github.com/dibs/dibs/web/internal/asset"
)

//go:embed all:dist src/*.js
var files embed.FS

// widget returns this build's files by name.
var widget = sync.OnceValue(func() map[string]*asset.Asset { return load(files) })

func load(files fs.FS) map[string]*asset.Asset {
	assets := map[string]*asset.Asset{}
	for _, name := range []string{asset.Loader, asset.Runtime, asset.WASM} {
		a, err := asset.Read(files, "dist/"+name)
		if err != nil {
			return map[string]*asset.Asset{asset.Loader: fromSource(files)}
		}
		assets[name] = a
	}
	return assets
}

var localImport = regexp.MustCompile(`(?m)^import \{[^}]*\} from "\./([\w-]+\.js)";\n`)

// fromSource joins the loader's modules into one script, which one SRI hash can
// cover. Their top-level names must therefore differ.
func fromSource(files fs.FS) *asset.Asset {
	var script []byte
	joined := map[string]bool{}
	var join func(name string)
	join = func(name string) {
		if joined[name] {
			return
		}
		joined[name] = true
		source, err := fs.ReadFile(files, "src/"+name)
		if err != nil {
			panic("web: the widget imports a module that is not embedded: " + err.Error())
		}
		for _, match := range localImport.FindAllSubmatch(source, -1) {
			join(string(match[1]))
		}
		script = append(script, localImport.ReplaceAll(source, nil)...)
	}
	join("hosted.js")
	return &asset.Asset{Plain: script, Gzip: asset.Gzip(script)}
}

// HasWASM reports whether this build's widget can answer in the browser.
func HasWASM() bool { return widget()[asset.WASM] != nil }

// Pinned returns the URL path of the loader that never changes, and its hash
// for an integrity attribute.
func Pinned() (path, integrity string) {
	loader := widget()[asset.Loader]
	return loader.Path(asset.Loader), loader.Integrity()
}

// Versioned returns this build's files as opaque blobs, by URL path. Keep them
// for the Handler of later builds.
func Versioned() map[string][]byte {
	blobs := map[string][]byte{}
	for name, a := range widget() {
		blobs[a.Path(name)] = a.Encode()
	}
	return blobs
}
