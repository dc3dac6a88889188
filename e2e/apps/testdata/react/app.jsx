// A ticket form made of third-party widgets. Saving posts React's own state.
import {
  Autocomplete, Button, Checkbox, Dialog, DialogActions, DialogContent, DialogTitle, FormControl, FormControlLabel,
  InputLabel, MenuItem, Select, Stack, Switch, Tab, Tabs, TextField,
} from "@mui/material";
import Quill from "quill";
import "quill/dist/quill.snow.css";
import { useEffect, useRef, useState } from "react";
import { createRoot } from "react-dom/client";
import ReactSelect from "react-select";

const options = (...labels) => labels.map((label) => ({ label, value: label.toLowerCase() }));

function Editor({ onChange }) {
  const host = useRef(null);
  useEffect(() => {
    const quill = new Quill(host.current, { theme: "snow", placeholder: "Describe the problem", modules: { toolbar: ["bold", "italic"] } });
    quill.on("text-change", () => onChange(quill.getContents().ops));
  }, []);
  return <div><div ref={host} /></div>;
}

function App() {
  const [ticket, setTicket] = useState({ title: "Untitled", priority: "low", city: null, urgent: false, notify: true, team: null, labels: [], body: [] });
  const [tab, setTab] = useState(0);
  const [asking, setAsking] = useState(false);
  const [status, setStatus] = useState("Not saved");
  const set = (change) => setTicket((old) => ({ ...old, ...change }));
  const save = async () => {
    setAsking(false);
    await fetch("/tickets", { method: "POST", body: JSON.stringify(ticket) });
    setStatus("Ticket saved");
  };
  return (
    <Stack component="main" spacing={2} sx={{ width: 480 }}>
      <h1>New ticket</h1>
      <Tabs value={tab} onChange={(_, index) => setTab(index)}>
        <Tab label="Basics" />
        <Tab label="Details" />
      </Tabs>
      {tab === 0 ? (
        <>
          <TextField label="Title" value={ticket.title} onChange={(e) => set({ title: e.target.value })} />
          <FormControl>
            <InputLabel id="priority">Priority</InputLabel>
            <Select labelId="priority" label="Priority" value={ticket.priority} onChange={(e) => set({ priority: e.target.value })}>
              {options("Low", "Normal", "High").map((o) => <MenuItem key={o.value} value={o.value}>{o.label}</MenuItem>)}
            </Select>
          </FormControl>
          <Autocomplete options={["Lima", "Lisbon", "London", "Oslo"]} value={ticket.city} onChange={(_, city) => set({ city })}
            renderInput={(params) => <TextField {...params} label="City" />} />
          <FormControlLabel label="Urgent" control={<Checkbox checked={ticket.urgent} onChange={(_, urgent) => set({ urgent })} />} />
          <FormControlLabel label="Notify me" control={<Switch checked={ticket.notify} onChange={(_, notify) => set({ notify })} />} />
        </>
      ) : (
        <>
          <label htmlFor="team">Team</label>
          <ReactSelect inputId="team" options={options("Billing", "Platform", "Security")} onChange={(o) => set({ team: o.value })} />
          <label htmlFor="labels">Labels</label>
          <ReactSelect inputId="labels" isMulti options={options("Bug", "Docs", "Regression")} onChange={(all) => set({ labels: all.map((o) => o.value) })} />
          <Editor onChange={(body) => set({ body })} />
        </>
      )}
      <Button onClick={() => setAsking(true)}>Save</Button>
      <p role="status">{status}</p>
      <Dialog open={asking} onClose={() => setAsking(false)}>
        <DialogTitle>Save this ticket?</DialogTitle>
        <DialogContent>The team will see it at once.</DialogContent>
        <DialogActions>
          <Button onClick={() => setAsking(false)}>Cancel</Button>
          <Button onClick={save}>Yes, save</Button>
        </DialogActions>
      </Dialog>
    </Stack>
  );
}

createRoot(document.getElementById("root")).render(<App />);
