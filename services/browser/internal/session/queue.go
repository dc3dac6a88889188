package session

import "sync"

// queue lets a session's acting calls run one at a time, in the order that they joined.
type queue struct {
	mu   sync.Mutex
	last chan struct{}
}

// turn is one place in the queue.
type turn struct {
	ready <-chan struct{} // closed when everyone ahead has left
	left  chan struct{}
}

func (q *queue) join() *turn {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.last == nil {
		q.last = make(chan struct{})
		close(q.last)
	}
	t := &turn{ready: q.last, left: make(chan struct{})}
	q.last = t.left
	return t
}

// leave gives the place up, whether or not its time had come. It is called once.
func (t *turn) leave() {
	go func() {
		<-t.ready
		close(t.left)
	}()
}
