//! Points that one extension runs and another hooks.

mod activate;
mod compact;
mod fence;
mod irreplaceable;
mod may_connect;
mod may_read;
mod may_target;
mod protected;
mod undoable;

pub use activate::{Activate, ActivateOutcome, ActivateReply, Activated};
pub use compact::{Compact, CompactOutcome, CompactReply, Trigger};
pub use fence::{Fence, FenceOutcome, FenceReply};
pub use irreplaceable::{Irreplaceable, IrreplaceableOutcome, IrreplaceableReply};
pub use may_connect::{HostVerdict, MayConnect, MayConnectOutcome, MayConnectReply};
pub use may_read::{HiddenPaths, MayRead, MayReadReply, PathFilter};
pub use may_target::{MayTarget, MayTargetReply};
pub use protected::Protected;
pub use undoable::{Undoable, UndoableOutcome, UndoableReply};
