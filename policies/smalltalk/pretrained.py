"""A pretrained chat model from Hugging Face as a backbone. It proposes and scores, and is not trained."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import torch
from torch import Tensor

from betimes.plugins.contracts.chat import History, Likelihood, Scores
from betimes.plugins.errors import InputError
from betimes.policies.smalltalk.causal import TURN_TOKENS, CausalModel

INSTRUCTIONS = "You are chatting with a friend. React in a few words, then ask them one short question."
# Small models follow examples far better than instructions. A topic in them would leak into replies.
EXAMPLES = (
    "I feel awful.",
    "I'm sorry to hear that. What happened?",
    "Never mind, I have good news too.",
    "That's great! What is your news?",
    "Let's talk about something else.",
    "I'd love to. What's on your mind?",
)
REPLY_TOKENS = 24
TEMPERATURE = 0.7


class ChatModel(CausalModel):
    def __init__(self, model: str, instructions: str = INSTRUCTIONS) -> None:
        super().__init__(model)
        if not self.tokenizer.chat_template:
            raise InputError(f"{model} has no chat template. Choose an instruction-tuned model.")
        self._instructions = instructions

    def propose(self, histories: Sequence[History], count: int, seed: int) -> list[list[str]]:
        generator = torch.Generator().manual_seed(seed)
        return [self._propose(history, count, generator) for history in histories]

    def _prompt(self, history: History) -> list[int]:
        # Chat templates want the user to speak first. Decoding drops any role markers that were typed.
        recent = history[-3:] if len(history) > 2 else history[-1:]
        turns = [
            self.tokenizer.decode(self.tokenizer.encode(turn)[-TURN_TOKENS:], skip_special_tokens=True)
            for turn in recent
        ]
        spoken = [("system", self._instructions), *zip(cycle(("user", "assistant")), (*EXAMPLES, *turns))]
        messages = [{"role": role, "content": content} for role, content in spoken]
        prompt = self.tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=True)
        return list(prompt["input_ids"])

    @torch.no_grad()
    def _propose(self, history: History, count: int, generator: torch.Generator) -> list[str]:
        prompt = torch.tensor([self._prompt(history)], device=self.network.device)
        cache = self.network.base_model(prompt[:, :-1], use_cache=True).cache
        cache.batch_repeat_interleave(count)

        def draw(_: Tensor, logits: Tensor) -> Tensor:
            """Gumbel noise turns the greedy choice into a sample, without torch's global generator."""
            best, tokens = logits.topk(min(40, logits.shape[1]))
            noise = -torch.empty(best.shape).exponential_(generator=generator).log().to(best.device)
            noise[0] = 0
            return torch.full_like(logits, -torch.inf).scatter(1, tokens, best + TEMPERATURE * noise)

        prompts = prompt.expand(count, -1)
        generated = self.network.generate(
            prompts,
            attention_mask=torch.ones_like(prompts),
            cache=cache,
            do_sample=False,
            logits_processor=[draw],
            max_new_tokens=REPLY_TOKENS,
        )
        texts = self.tokenizer.batch_decode(generated[:, prompt.shape[1] :], skip_special_tokens=True)
        return [" ".join(text.split()) for text in texts]

    def backward(self, turns: Sequence[str], replies: Sequence[str]) -> Likelihood:
        return self.likelihood([f"Reply: {reply}\nThe message that it answers:" for reply in replies], turns)

    @torch.no_grad()
    def encode(self, turns: Sequence[str]) -> Scores:
        """The mean of the word embeddings, less the direction that all of them share."""
        table = self.network.get_input_embeddings().weight
        shared = torch.nn.functional.normalize(table[::16].float().mean(0), dim=0)
        split = self.split([f" {turn}" for turn in turns])
        vectors = torch.stack([table[tokens].float().mean(0) for tokens in split])
        return np.asarray((vectors - torch.outer(vectors @ shared, shared)).cpu())
