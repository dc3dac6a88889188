package live

// Limits on one request to drive.
const (
	MaxInputs = 100
	MaxPoints = 200
	MaxText   = 10_000 // bytes
)

// Limits on the files that a driver gives to one chooser. They travel in parts of PartBytes, the last one shorter.
const (
	MaxFiles     = 20
	MaxFileBytes = 25 << 20 // of all together
	PartBytes    = 64 << 10
)

// The kinds of input. Those from Accept on are named as act's verbs are.
const (
	Move       = "move"
	Wheel      = "wheel"
	Text       = "text"
	Key        = "key"
	Pick       = "pick"  // answers a Picker
	Close      = "close" // closes a Picker or a Chooser with no answer
	Accept     = "accept_dialog"
	Dismiss    = "dismiss_dialog"
	Click      = "click"
	RightClick = "right_click"
	Drag       = "drag"
	Upload     = "upload" // answers a Chooser
	Back       = "back"
	Forward    = "forward"
	Reload     = "reload"
	Switch     = "switch_tab"
	Resize     = "resize" // until the takeover ends; with no Text, back to the agent's size
)

// Input is one thing that a driver does.
type Input struct {
	Kind      string   `json:"kind"`
	Points    []Point  `json:"points,omitempty"`    // where the pointer is; for a drag, its path
	By        Point    `json:"by,omitzero"`         // pixels to scroll
	Count     int      `json:"count,omitempty"`     // 2 for the second click of a pair
	Modifiers []string `json:"modifiers,omitempty"` // the keys that are held down during a click
	Touch     bool     `json:"touch,omitempty"`     // the click is a tap
	Text      string   `json:"text,omitempty"`      // or a key's name, a prompt's answer, a tab's number, a picked value, a size
	ID        string   `json:"id,omitempty"`        // of the Picker, or of the upload whose parts have been sent
	Options   []Option `json:"options,omitempty"`   // picked from a list
	Files     []File   `json:"files,omitempty"`     // in the order of their bytes in the parts
}

// Point is a place in the viewport, as fractions of its width and height.
type Point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// File describes a file from the driver's device.
type File struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Size int    `json:"size"`
}

// Part is a piece of the bytes of an upload.
type Part struct {
	ID    string `json:"id"` // of the upload; the parts of any earlier one are dropped
	Index int    `json:"index"`
	Data  []byte `json:"data"`
}

// Screen is what the driver is told of the page besides its picture.
type Screen struct {
	Loading bool     `json:"loading,omitempty"`
	Problem string   `json:"problem,omitempty"` // why the page did not load, or cannot be used
	Status  int      `json:"status,omitempty"`  // of the page's HTTP response, if that is an error
	Secret  bool     `json:"secret,omitempty"`  // the keyboard is in a password field
	Popup   bool     `json:"popup,omitempty"`   // the picture may show a popup of Chromium's, which no pointer can reach
	Picker  *Picker  `json:"picker,omitempty"`
	Chooser *Chooser `json:"chooser,omitempty"`
}

// Picker is a field whose value is chosen in a popup. The console draws that popup itself.
type Picker struct {
	ID       string     `json:"id"`
	Type     string     `json:"type"` // "select", "suggestions", or an input's type such as "date"
	Open     bool       `json:"open"` // otherwise the field only has the focus
	Label    string     `json:"label"`
	Box      [4]float64 `json:"box"` // x, y, width and height, as fractions of the viewport
	Value    string     `json:"value"`
	Min      string     `json:"min,omitempty"`
	Max      string     `json:"max,omitempty"`
	Step     string     `json:"step,omitempty"`
	Multiple bool       `json:"multiple,omitempty"`
	Options  []Option   `json:"options,omitempty"`
	More     int        `json:"more,omitempty"` // options beyond those listed
}

// Option is one entry of a list.
type Option struct {
	Index    int    `json:"index"`
	Label    string `json:"label"`
	Group    string `json:"group,omitempty"`
	Selected bool   `json:"selected,omitempty"`
	Disabled bool   `json:"disabled,omitempty"`
}

// Chooser is the page's request for files.
type Chooser struct {
	Multiple bool   `json:"multiple"`
	Accept   string `json:"accept"`
}

// Tab is one of a session's tabs.
type Tab struct {
	Number  int    `json:"number"`
	Host    string `json:"host"`
	Current bool   `json:"current"`
}

// Dialog is an open alert, confirm or prompt box, or a demand for a login, whose answer is USER:PASSWORD.
type Dialog struct {
	Type    string `json:"type"`
	Message string `json:"message"`
	Default string `json:"default,omitempty"` // a prompt's answer
}
