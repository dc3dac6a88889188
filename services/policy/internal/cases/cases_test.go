package cases

import "testing"

func TestWhatMayFollowTheFile(t *testing.T) {
	const file = `{"Version": 1, "cases": [{"expect": "allow"}]}`
	for rest, loads := range map[string]bool{"\n": true, "\n}": true, "]}": true, ",": false, `}, {"expect": "block"}]}`: false, file: false} {
		if _, err := Parse("f", []byte(file+rest)); (err == nil) != loads {
			t.Errorf("with %q after it: %v", rest, err)
		}
	}
}
