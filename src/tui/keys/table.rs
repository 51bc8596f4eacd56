//! The key table. Each section defines an enum of actions together with their keys.
//!
//! A rare action of the main screen has no key, and is found by its name in the palette. A capital and its small letter
//! are bound together only where they are related.

use super::{Action, Binding, Class, DIGITS, Listed};

/// A row is `Variant [keys] Listed Class "name" "help"`.
macro_rules! key_table {
    ($($name:ident $section:literal {
        $($variant:ident [$($key:expr),*] $listed:ident $class:ident $label:literal $help:literal)+
    })+) => {
        $(
            #[derive(Debug, Clone, Copy, PartialEq, Eq)]
            pub enum $name {
                $($variant),+
            }

            impl Action for $name {
                fn all() -> Vec<Self> {
                    vec![$(Self::$variant),+]
                }

                fn binding(self) -> &'static Binding {
                    match self {
                        $(Self::$variant => &Binding {
                            section: $section,
                            keys: &[$($key),*],
                            command: concat!(":", $label),
                            listed: Listed::$listed,
                            class: Class::$class,
                            name: $label,
                            help: $help,
                        }),+
                    }
                }
            }
        )+

        /// Each section's title and bindings, in the order of the help.
        #[cfg(test)]
        pub fn sections() -> Vec<(&'static str, Vec<&'static Binding>)> {
            vec![$(($section, $name::bindings())),+]
        }
    };
}

key_table! {
    RepairAction "Repairs" {
        Remedy [DIGITS] Bar Change "remedy" "Stage the plan's remedy with that number, or its like on each marked row"
        Rebind ["r"] Bar Change "rebind" "Bind the resource to another object"
        Untaint ["t"] Bar Change "untaint" "Clear the taint"
        Accept ["a"] Bar Change "accept" "Take the live value; in the list, all drift"
        RenameKeys [] Help Change "rename keys" "Take all drift, also where that changes a for_each key"
        Revert ["R"] Bar State "revert" "Mark it for the next apply to put back, or take the mark off"
        Import ["i"] Bar Change "import" "Import the marked or selected objects"
        Ignore ["x"] Bar Change "ignore" "Add an ignore rule for the difference"
        Mend [] Bar Change "mend" "Stage the safe mend of all that is broken in the states"
        Set ["s"] Bar Change "set" "Type a stored value"
        Unset [] Help Change "unset" "Remove a stored attribute"
        Forget ["d"] Bar Change "forget" "Drop it from the state, leaving the object alone"
        ImportById [] Help Change "import by ID" "Import any type by address and ID, through the provider if need be"
        Move [] Help Change "move" "Give it another address"
        Protect [] Help Change "protect" "Add prevent_destroy to its configuration"
        Unprotect [] Help Change "unprotect" "Clear a Pulumi resource's protection"
        Review ["w"] Bar Staged "review and write" "Review what is staged or marked to revert; only y there writes"
        Undo ["u", "z"] Bar Change "undo" "Undo the last staged repair"
        Redo ["U", "Z"] Help Change "redo" "Stage it again"
    }

    BrowseAction "Browsing" {
        SwitchPane ["Tab", "Shift-Tab"] Bar View "pane" "Switch between the list and the diff"
        Filter ["/"] Bar View "filter" "Filter by name or ID; also status:, type:, attr: and value:"
        Open ["Enter", "l", "Right"] Help View "open" "Open a group, a resource, a block or a whole value"
        Close ["h", "Left"] Help View "close" "Fold it, or go back to the list"
        Mark ["Space"] Bar View "mark" "Mark a row or a group; repairs act on the marks"
        MarkAll ["*"] Help View "mark all" "Mark every row shown, or clear the marks"
        Group ["o"] Help View "group" "Group by status, type or module"
        UsedBy [] Help View "used by" "List the resources that refer to it"
        JumpBack ["Backspace"] Help View "jump back" "Return from a jump"
        WhoChanged ["L"] Help View "log" "Ask the tenant's log who changed it"
        RawState [] Help View "raw state" "Show its entry in the state, masked"
        RawResponse [] Help View "raw response" "Show the tenant's response, masked"
        Copy ["c"] Help View "copy" "Copy the address, import ID or value; works over SSH"
        Children [] Help View "children" "Look for unmanaged objects below managed ones, or below this one"
    }

    DiffAction "The diff" {
        NextChange ["n"] Bar View "next change" "Go to the next change"
        PreviousChange ["N"] Help View "previous change" "Go to the previous change"
        Details [] Help View "details" "Show all that is said about the row on a page"
        ToggleNoise ["~"] Help View "noise" "Show or hide harmless differences and their reasons"
        ToggleIgnored [] Help View "ignored" "Show or hide ignored changes"
        CycleUnchanged [] Help View "unchanged" "Show some, all or no unchanged attributes"
        Follow ["f"] Bar View "follow" "Jump to what the ID refers to"
        Reveal [] Help View "reveal" "Show one secret, after asking"
        EditCode ["v"] Bar Change "edit code" "Open $EDITOR where the code sets it, and then read the code again"
    }

    ProjectAction "The project" {
        Plan ["p"] Bar State "plan" "Run a plan with the project's own tool, and explain it"
        Targets [] Help State "targets" "Show the command that plans only what differs, which spares the rate limit"
        Adopt [] Help Save "adopt" "Import everything that is unmanaged, with its code; it needs no state"
        ViaProvider [] Help State "via provider" "Read every resource through the provider too; runs a plan"
        Variables [] Help State "variables" "Choose the .tfvars files for this workspace"
        Switch [] Help Staged "switch" "Switch to another workspace, or list one of the open states"
        Related ["b"] Help View "browse" "Browse the tenant by relation, from the selected object"
        Administrators [] Help View "administrators" "List all who hold an admin role"
        Timeline [] Help View "timeline" "List the recent changes in the tenant's log"
        Rules [] Help State "rules" "List the ignore rules"
        History [] Help State "history" "List past writes; roll one back, or recover an interrupted one"
        Report ["e"] Help View "export report" "Save a masked Markdown report of findings and repairs"
        Snapshot [] Help Save "snapshot" "Read the whole tenant and save it, masked"
        Compare [] Help View "compare" "Compare with a copy of the state, to restore from it, or with a snapshot"
        Reload ["Ctrl-r"] Help Staged "reload" "Read the state and the tenant again, and replay what is staged"
        Notices ["!"] Help View "notices" "Show the connections and every warning"
        Mouse [] Help View "mouse" "Turn the mouse off or on, so that text can be selected"
        Palette [":"] Bar View "commands" "Find any action by name; the rare ones are only here"
    }

    ReviewAction "In the review" {
        Write ["y"] Bar Change "write" "Write the state and the files"
        CopyCommand ["R"] Bar View "copy command" "Copy the command that reverts what is marked"
        Replay ["Ctrl-r"] Bar Staged "replay" "Plan the repairs again on a state that changed"
        Rehearse ["v"] Bar Staged "rehearse" "Plan with the real tool, before and after"
        SaveRepairs ["o"] Bar Change "repair file" "Save the repairs for `statemend apply`"
        Blocks ["b"] Bar Staged "blocks" "Show them as import, moved and removed blocks, or a Pulumi import file"
        Undo ["u", "z"] Bar Change "undo" "Undo the last one"
        Redo ["U", "Z"] Help Change "redo" "Stage it again"
        ToggleCode ["c"] Help Change "code" "Leave the configuration alone, or edit it again"
        Report ["e"] Help View "export report" "Save the report"
    }

    RebindAction "In a rebind" {
        Stage ["Enter"] Bar Change "stage" "Stage the rebind to this candidate"
        TypeId ["e"] Bar View "type an ID" "Give another ID; pasting one works too"
    }

    ImportAction "In an import" {
        Stage ["Enter"] Bar Change "stage" "Stage state and code for all that are ticked"
        EditAddress ["e"] Bar View "address" "Edit the address"
        Blocks ["b"] Bar Staged "blocks" "Finish as import blocks instead"
        SaveRepairs ["o"] Bar Change "repair file" "Finish as a repair file instead"
        AddChildren ["c"] Bar View "children" "Add their unmanaged children"
        AddReferred ["f"] Bar View "referred" "Add the unmanaged objects that they refer to"
        Tick ["Space"] Bar View "tick" "Leave it out, or take it in"
        SetValue ["s"] Bar Change "set" "Give a value that the tenant does not reveal"
    }

    AdoptAction "In an adoption" {
        Stage ["Enter"] Bar Save "stage" "Stage all that is taken"
        Filter ["/"] Bar View "filter" "Take only what matches"
        People ["p"] Bar View "people" "Leave users out, or take them in"
        Declared ["d"] Bar View "declared" "Take only what the code declares, or everything"
        Blocks ["b"] Bar View "blocks" "Write import blocks in place of the state, or the reverse"
    }

    IgnoreAction "In a new ignore rule" {
        Stage ["Enter"] Bar Change "stage" "Stage the rule with this scope"
        Reason ["e"] Bar View "reason" "Say why"
        Until ["t"] Bar View "until" "Give its last day"
        InConfiguration ["c"] Bar Change "in configuration" "Add it to ignore_changes too, so that the plan ignores it"
        OwnPath ["s"] Help Change "own path" "Type a path with wildcards"
    }

    CompareAction "In a comparison" {
        RestoreBacked ["a"] Bar Change "restore all" "Stage the restore of all that the tenant backs"
        Restore ["Enter"] Bar Change "restore" "Stage the restore of this entry or the marked ones, whatever the tenant says"
        Mark ["Space"] Bar View "mark" "Mark it, or take the mark off"
        Filter ["/"] Bar View "filter" "Show only some addresses, types or names"
        Report ["e"] Bar Save "export report" "Save the comparison as Markdown"
    }

    BrowserAction "In the tenant's browser" {
        Open ["Enter", "l", "Right"] Bar View "open" "Follow the selected row"
        Back ["h", "Left", "Backspace"] Bar View "previous page" "Go back one page"
        Filter ["/"] Bar View "filter" "Filter the page"
        Show ["s"] Bar View "show in list" "Go to its row in the main list"
        Copy ["c"] Bar View "copy" "Copy the ID or the text"
        Start ["t"] Bar View "tenant" "Open the tenant's first page"
    }

    RulesAction "In the list of rules" {
        Remove ["d"] Bar Change "remove" "Stage the removal of the rule"
    }

    VariablesAction "In the list of .tfvars files" {
        Use ["Enter"] Bar Staged "use" "Use the ticked files, or else the selected one"
        Tick ["Space"] Bar View "tick" "Add it to the files to use, or take it out"
    }

    MenuAction "In any other list" {
        Choose ["Enter"] Bar Staged "choose" "Take the selected row"
    }

    PageAction "On a page of text" {
        Copy ["c"] Bar View "copy" "Copy the text"
        Save ["o"] Bar Change "save" "Save exported blocks in a new file"
    }

    QuestionAction "At a question" {
        Yes ["y"] Bar Staged "yes" "Go ahead"
        No ["n"] Bar Leave "no" "Do not"
    }

    TypingAction "While typing" {
        Submit ["Enter"] Bar Staged "done" "Take the text"
        Cancel ["Esc", "Ctrl-c"] Help Leave "cancel" "Drop it"
        Down ["Down", "Ctrl-n"] Help View "down" "Move down in what matches"
        Up ["Up", "Ctrl-p"] Help View "up" "Move up"
    }

    Motion "Moving" {
        Down ["j", "Down"] Help View "down" "Move down"
        Up ["k", "Up"] Help View "up" "Move up"
        PageDown ["Ctrl-d", "PgDn"] Help View "page down" "Scroll down, or scroll a preview"
        PageUp ["Ctrl-u", "PgUp"] Help View "page up" "Scroll up"
        First ["g", "Home"] Help View "first" "Go to the first row"
        Last ["G", "End"] Help View "last" "Go to the last row"
    }

    GlobalAction "Everywhere" {
        Back ["Esc"] Help Leave "back" "Cancel, close or clear; it never quits"
        Help ["?", "F1"] Help View "help" "Show the keys"
        Quit ["q", "Ctrl-c"] Help Leave "quit" "Quit, asking first if repairs are staged; q closes a dialog"
    }
}
