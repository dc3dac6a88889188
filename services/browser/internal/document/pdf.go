package document

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"

	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const maxPDFMemoryPages = 4096 // 256 MiB

var (
	errDamagedPDF = unreadable("the PDF is damaged, or needs over 256 MiB to read; download it again")
	errNoText     = &Error{"no_text", "the PDF has no text: its pages are scans, pictures or blank, and text in pictures is not read; a person can open it"}
)

// compiling has a second PDF wait for the cache that the first is filling.
var compiling sync.Mutex

// readPDF runs PDFium as WebAssembly, with no files and no network. Each PDF gets a new one, which ends with ctx.
func (r Reader) readPDF(ctx context.Context, data []byte) (*Document, error) {
	config := wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithCloseOnContextDone(true).WithMemoryLimitPages(maxPDFMemoryPages)
	if r.CacheDir != "" {
		if cache, err := wazero.NewCompilationCacheWithDir(r.CacheDir); err == nil { // without it, reading is only slower
			defer cache.Close(ctx)
			config = config.WithCompilationCache(cache)
		}
	}
	// A slow machine must finish compiling even if this file runs out of time, or it would never read one.
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	compiling.Lock()
	pool, err := webassembly.Init(webassembly.Config{
		Context: experimental.WithCompilationWorkers(running, runtime.GOMAXPROCS(0)), MaxTotal: 1, RuntimeConfig: config,
		FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard, // the defaults are all files, and our own output
	})
	compiling.Unlock()
	if err != nil {
		return nil, fmt.Errorf("start the PDF reader: %w", err)
	}
	defer pool.Close()
	defer context.AfterFunc(ctx, stop)()
	instance, err := pool.GetInstanceWithContext(ctx)
	if err != nil {
		return nil, fmt.Errorf("start the PDF reader: %w", err)
	}
	d, err := readPages(instance, data)
	if errors.Is(err, pdferrors.ErrPassword) || errors.Is(err, pdferrors.ErrSecurity) {
		return nil, errProtected
	} else if _, ours := errors.AsType[*Error](err); err != nil && !ours {
		return nil, errDamagedPDF
	}
	return d, err
}

func readPages(instance pdfium.Pdfium, data []byte) (*Document, error) {
	file, err := instance.OpenDocument(&requests.OpenDocument{File: &data})
	if err != nil {
		return nil, err
	}
	count, err := instance.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: file.Document})
	if err != nil {
		return nil, err
	}
	if err := within(count.PageCount, maxParts, "pages"); err != nil {
		return nil, err
	}
	var (
		d     = &Document{Format: PDF}
		total tally
		empty int
	)
	for i := range count.PageCount {
		text, err := readPage(instance, requests.Page{ByIndex: &requests.PageByIndex{Document: file.Document, Index: i}})
		if err == nil {
			err = total.addText(text)
		}
		if err != nil {
			return nil, err
		}
		if text == "" {
			empty++
		}
		d.Parts = append(d.Parts, Part{Text: text})
	}
	if empty == len(d.Parts) {
		return nil, errNoText
	} else if empty > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("There is no text on %d of its pages. They are scans, pictures or blank, and text in pictures is not read.", empty))
	}
	return d, nil
}

func readPage(instance pdfium.Pdfium, page requests.Page) (string, error) {
	// This makes the values of a form part of the page's text.
	if _, err := instance.FPDFPage_Flatten(&requests.FPDFPage_Flatten{Page: page}); err != nil {
		return "", err
	}
	loaded, err := instance.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})
	if err != nil {
		return "", err
	}
	count, err := instance.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: loaded.TextPage})
	if err != nil {
		return "", err
	}
	text, err := instance.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: loaded.TextPage, Count: max(count.Count, 0)})
	if err != nil {
		return "", err
	}
	_, err = instance.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: loaded.TextPage})
	// PDFium joins a word that a hyphen breaks across lines, and marks the hyphen.
	return strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\x00", "", "\x02", "-\n", "\uFFFE", "-\n").Replace(text.Text)), err
}
