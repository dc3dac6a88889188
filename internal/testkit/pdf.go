package testkit

import (
	"fmt"
	"strings"
)

// PDF returns a PDF with a page for each text. A text is lines of ASCII with no parentheses.
func PDF(pages ...string) string {
	var objects, kids strings.Builder
	for i, text := range pages {
		content := "BT /F 9 Tf 12 TL 30 820 Td (" + strings.ReplaceAll(text, "\n", ")' (") + ")' ET"
		fmt.Fprintf(&kids, "%d 0 R ", 3+2*i)
		fmt.Fprintf(&objects, "%d 0 obj <</Type/Page/Parent 2 0 R/Contents %d 0 R>> endobj\n%[2]d 0 obj <</Length %d>> stream\n%s\nendstream endobj\n", 3+2*i, 4+2*i, len(content), content)
	}
	// Readers rebuild the missing index of objects.
	return fmt.Sprintf("%%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n2 0 obj <</Type/Pages/Count %d/Kids[%s]/MediaBox[0 0 595 842]"+
		"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj\n%strailer <</Root 1 0 R>>\n%%%%EOF\n", len(pages), &kids, &objects)
}
