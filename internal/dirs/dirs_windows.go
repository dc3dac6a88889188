package dirs

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Sync puts dir's entries on the disk.
func Sync(dir string) error {
	f, err := openForWriting(dir) // Windows flushes no other handle
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// CheckWritable fails unless files can be made in dir. It makes none.
func CheckWritable(dir string) error {
	f, err := openForWriting(dir)
	if err != nil {
		return err
	}
	return f.Close()
}

func openForWriting(dir string) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return nil, err
	}
	const shared = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	h, err := windows.CreateFile(name, windows.GENERIC_WRITE, shared, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	return os.NewFile(uintptr(h), dir), nil
}

// CheckPrivate fails if a file made in dir with mode 0600 would be open to another user.
// Windows ignores the mode and hands down the access list of dir or, if that is yet to be made, of its nearest parent.
func CheckPrivate(dir string) error {
	sd, err := windows.GetNamedSecurityInfo(dir, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION)
	if errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		return CheckPrivate(filepath.Dir(dir))
	}
	var other string
	if err == nil {
		other, err = otherUser(sd)
	}
	if err != nil {
		return fmt.Errorf("cannot tell who may read %s: %w", dir, err)
	}
	if other != "" {
		return fmt.Errorf(`%s is open to %s: use a folder that is yours alone, as after icacls FOLDER /inheritance:r /grant:r "%%USERNAME%%:(OI)(CI)F"`, dir, other)
	}
	return nil
}

// otherUser names someone besides this user and the machine's administrators who has a right under sd, or is empty.
func otherUser(sd *windows.SECURITY_DESCRIPTOR) (string, error) {
	me, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return "", err
	}
	owner, _, err := sd.Owner()
	if err != nil {
		return "", err
	}
	list, _, err := sd.DACL()
	if err != nil {
		return "", err
	}
	if owner == nil || list == nil { // as on FAT
		return "everyone", nil
	}
	holders := []*windows.SID{owner}
	for i := range uint32(list.AceCount) {
		var entry *windows.ACCESS_ALLOWED_ACE
		if err := windows.GetAce(list, i, &entry); err != nil {
			return "", err
		}
		switch entry.Header.AceType {
		case windows.ACCESS_DENIED_ACE_TYPE:
		case windows.ACCESS_ALLOWED_ACE_TYPE:
			holders = append(holders, (*windows.SID)(unsafe.Pointer(&entry.SidStart)))
		default:
			return "", fmt.Errorf("its access list has an entry of type %d", entry.Header.AceType)
		}
	}
	for _, sid := range holders {
		if sid.Equals(me.User.Sid) || isNoOtherUser(sid) {
			continue
		}
		if name, _, _, err := sid.LookupAccount(""); err == nil && name != "" {
			return name, nil
		}
		return sid.String(), nil
	}
	return "", nil
}

func isNoOtherUser(sid *windows.SID) bool {
	return sid.IsWellKnown(windows.WinLocalSystemSid) || sid.IsWellKnown(windows.WinBuiltinAdministratorsSid) ||
		sid.IsWellKnown(windows.WinCreatorOwnerSid) || sid.IsWellKnown(windows.WinCreatorOwnerRightsSid) ||
		strings.HasPrefix(sid.String(), "S-1-15-") // an app container or a capability, whose user needs the right as well
}

// MakeTemp makes a new folder in the temporary directory, for this user alone. It inherits no rights,
// since others may have some there: Codex gives them to its sandbox's users.
func MakeTemp(prefix string) (string, error) {
	me, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return "", err
	}
	sd, err := windows.SecurityDescriptorFromString(fmt.Sprintf("O:%[1]sD:P(A;OICI;FA;;;%[1]s)(A;OICI;FA;;;SY)", me.User.Sid))
	if err != nil {
		return "", err
	}
	const randomLetters = 8 // few, since sockets go below it
	dir := filepath.Join(os.TempDir(), prefix+rand.Text()[:randomLetters])
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.CreateDirectory(name, &windows.SecurityAttributes{Length: uint32(unsafe.Sizeof(windows.SecurityAttributes{})), SecurityDescriptor: sd})
	}
	if err != nil {
		return "", &fs.PathError{Op: "mkdir", Path: dir, Err: err}
	}
	if err := CheckPrivate(dir); err != nil { // a disk may keep no access lists
		return "", errors.Join(err, os.Remove(dir))
	}
	return dir, nil
}

// Free returns how many more bytes this user can write on dir's disk.
func Free(dir string) (free uint64, err error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	}
	return free, err
}
