package legacykey

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func inBody(nodes ...Node) Tree {
	t := Tree{Width: 1000, Height: 500, Nodes: []Node{{Tag: "html"}, {Tag: "head", Depth: 1}, {Tag: "title", Depth: 2}, {Tag: "body", Depth: 1}}}
	for _, n := range nodes {
		n.Depth += 2
		t.Nodes = append(t.Nodes, n)
	}
	return t
}

func TestTheDocumentedKeys(t *testing.T) {
	save := Node{Tag: "button", Label: []string{" Save\n"}}
	tree := inBody(save, Node{Tag: "div"}, Node{Tag: "button", Depth: 1, Label: save.Label}, save)
	for key, want := range map[string]int{"e502adcc87f254b4": 4, "19632b658bcf95f0": 7} {
		if index, twins := tree.Find(key); index != want || !slices.Equal(twins, []int{4, 7}) {
			t.Errorf("%s is node %d of %v, want %d", key, index, twins, want)
		}
	}
	if _, twins := inBody(save).Find("19632b658bcf95f0"); twins != nil {
		t.Errorf("the second twin's key found %v on a page with one", twins)
	}
}

func TestLabels(t *testing.T) {
	for want, texts := range map[string][]string{
		"i\u0307zmir οδος":            {"İZMIR", " ", "ΟΔΟΣ "},
		"pay ****-****-****-xxxx now": {"Pay 1234 5678 9012 3456 now"},
		"mail *** or [phone], [ssn]":  {"Mail kim@example.com or +1 (415) 555-0132, 078-05-1120"},
		"order 123-456-7890":          {"Order 123-456-7890"},
	} {
		tree := inBody(Node{Tag: "a", Label: texts, Attributes: map[string]string{"data-quadrant": "tl"}})
		if _, twins := tree.Find(digest("a|" + want + "|root/#document/html/body|top_left")[:length]); twins == nil {
			t.Errorf("%q is labelled %q, want %q", texts, label(texts), want)
		}
	}
}

func TestQuadrants(t *testing.T) {
	for _, c := range []struct {
		attributes map[string]string
		want       string
	}{
		{map[string]string{"data-quadrant": " Top-Right", "x": "0", "y": "0"}, "top_right"},
		{map[string]string{"data-quadrant": "BR"}, "bottom_right"},
		{map[string]string{"style": "margin-left:900px; LEFT: 499px;top:10%"}, "top_left"},
		{map[string]string{"style": "right:10px;bottom:0", "x": "0"}, "bottom_right"},
		{map[string]string{"style": "left:auto", "data-x": "500", "x": "0", "y": "249"}, "top_right"},
		{map[string]string{"x": "900"}, "bottom_left"}, // one axis is not enough
	} {
		if got := inBody().quadrant(Node{Attributes: c.attributes}, "button|save|root/#document/html/body"); got != c.want {
			t.Errorf("%v is %s, want %s", c.attributes, got, c.want)
		}
	}
}

func TestOtherElementsNeverMoveAKey(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var nodes []Node
		for _, text := range rapid.SliceOf(rapid.String()).Draw(t, "labels") {
			nodes = append(nodes, Node{Tag: "p"}, Node{Tag: "button", Depth: 1, Label: []string{text}, Attributes: map[string]string{"style": text}})
		}
		at := 2 * rapid.IntRange(0, len(nodes)/2).Draw(t, "at")
		tree := inBody(slices.Insert(nodes, at, Node{Tag: "button", Label: []string{"Save"}})...)
		if index, twins := tree.Find("e502adcc87f254b4"); index != at+4 || len(twins) != 1 {
			t.Fatalf("found %d of %v, want %d", index, twins, at+4)
		}
	})
}
