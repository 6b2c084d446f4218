package page

import (
	"bytes"
	"compress/zlib"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"toolgate/internal/tools/remote"
)

// pdfOf returns a PDF with so many pages, which all draw one compressed content stream.
func pdfOf(pages int, content []byte) string {
	objects := []string{
		"<</Type/Catalog/Pages 2 0 R>>",
		fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", pages, strings.Repeat("3 0 R ", pages)),
		"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>>>",
		fmt.Sprintf("<</Length %d/Filter/FlateDecode>>\nstream\n%s\nendstream", len(content), content),
		"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
		"<</Title(Tide tables)>>",
	}
	file, index := "%PDF-1.4\n", "xref\n0 7\n0000000000 65535 f \n"
	for i, object := range objects {
		index += fmt.Sprintf("%010d 00000 n \n", len(file))
		file += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%s%strailer\n<</Size 7/Root 1 0 R/Info 6 0 R>>\nstartxref\n%d\n%%%%EOF", file, index, len(file))
}

func deflated(content string, times int) []byte {
	var packed bytes.Buffer
	packer, _ := zlib.NewWriterLevel(&packed, zlib.BestSpeed)
	for block := []byte(content); times > 0; times-- {
		_, _ = packer.Write(block)
	}
	_ = packer.Close()
	return packed.Bytes()
}

// As in a file from TeX, the words are apart only by their positions.
const twoLines = "BT /F 12 Tf 72 700 Td [(High)-300(w)20(ater)-300(at)-300(noon)] TJ 0 -20 Td (Low water at six) Tj ET\n"

func TestPDFKeepsItsSpaces(t *testing.T) {
	for _, contentType := range []string{"application/pdf", "application/octet-stream"} {
		page, err := read(t, NewReader(testLimits()), serve(t, serving(contentType, pdfOf(1, deflated(twoLines, 1)))))
		if want := (Page{Title: "Tide tables", Text: "High water at noon\nLow water at six"}); err != nil || page != want {
			t.Errorf("%s: got %+v, %v", contentType, page, err)
		}
	}
}

func TestPDFIsReadOnlyAsFarAsNeeded(t *testing.T) {
	page, err := fromPDF(t.Context(), []byte(pdfOf(50, deflated(twoLines, 1))), 50)
	if err != nil || !page.Partial || strings.Count(page.Text, "noon") != 2 {
		t.Errorf("got %+v, %v", page, err)
	}
}

func TestBadPDFsEndInErrors(t *testing.T) {
	good := pdfOf(1, deflated(twoLines, 1))
	for name, file := range map[string]string{
		"empty":            "",
		"cut short":        good[:100],
		"page tree loop":   strings.Replace(good, "Kids[3", "Kids[2", 1),
		"deep arrays":      "%PDF-1.4\ntrailer\n<</Root " + strings.Repeat("[", 1<<20),
		"compression bomb": pdfOf(1, deflated(strings.Repeat(" ", 1<<20), maxPDFMemory>>20)),
	} {
		t.Run(name, func(t *testing.T) {
			_, err := read(t, NewReader(testLimits()), serve(t, serving("application/pdf", file)))
			wantCode(t, err, remote.Unreadable)
		})
	}
}

func TestSlowPDFIsStopped(t *testing.T) {
	file := pdfOf(10_000, deflated(strings.Repeat("q Q ", 1<<10), 1<<10))
	if _, err := sandboxes(); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := fromPDF(ctx, []byte(file), enough)
	wantCode(t, err, remote.Timeout)
}
