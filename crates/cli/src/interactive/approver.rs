//! Asks the user about calls and extensions' questions, from any task.

use tenon_agent::{ApprovalRequest, Decision};
use tokio::sync::mpsc::UnboundedSender;

use super::{
    question::{Answer, Question, Subject},
    ui::Input,
};
use crate::terminal::{always::Offer, ask::LOCAL_USER};

#[derive(Clone)]
pub struct Approver {
    inputs: UnboundedSender<Input>,
}

impl Approver {
    pub fn new(inputs: UnboundedSender<Input>) -> Self {
        Self { inputs }
    }

    /// `None` if the screen has gone.
    pub async fn ask(&self, subject: Subject) -> Option<Answer> {
        let (question, answer) = Question::new(subject);
        self.inputs.send(Input::Question(Box::new(question))).ok()?;
        answer.await.ok()
    }

    pub async fn decide(&self, request: &ApprovalRequest) -> Option<Decision> {
        if let Some(question) = request.question.clone() {
            let request = Box::new(request.clone());
            return match self.ask(Subject::Asked { request, question }).await? {
                Answer::Given(decision) => Some(decision),
                _ => None,
            };
        }
        let offer = Offer::of(request);
        if let Some(offer) = &offer
            && let Some(decision) = offer.saved_meanwhile().await
        {
            return Some(decision);
        }
        let subject = Subject::Call {
            request: Box::new(request.clone()),
            offer: offer.clone().map(Box::new),
        };
        Some(match (self.ask(subject).await?, offer) {
            (Answer::No(why), _) => Decision::deny(LOCAL_USER).because(why),
            (Answer::Always(lasting), Some(offer)) => {
                if let Err(error) = offer.save(lasting).await {
                    _ = self.inputs.send(Input::Warning(error.to_string()));
                }
                offer.approval()
            }
            _ => Decision::approve(LOCAL_USER),
        })
    }
}
