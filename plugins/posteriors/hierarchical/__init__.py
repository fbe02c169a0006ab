"""The hierarchical posterior. This is the whole model; docs/learner.md gives the reasons.

User u is offered item i, with z = (1, the featurizer's vector). The signals x_j are a constant, the context,
the profile, and the columns of what each head h of the model's attention reads from memory, r_h.

    f = t_u . z  +  sum_j x_j (a_j + b_j . z + c_ji + d_ju + e_jui)  +  sum_h m_h (r_h . z)  +  (1 + w) g

    reward        Normal(f, noise), or for few levels low + span Bernoulli(Phi(f / noise))     likelihood.py
    a ... e, m, w Normal(0, the scale of that term for j's key), drifting back to 0            score.py
    t_u           sum_k share_k Normal(kind_k, spread), drawn afresh at the rate `hazard`      tastes.py
    kind_k        one that is fond of each topic, and a few free ones                          population.py
    log scale     Normal(its family's level, 0.7), and likewise for spread and noise           scales.py
    g             a linear head on the model's features, or 0 unless that helps held-out rows  network.py

Each answer updates the effects and t_u by assumed-density filtering (filtering.py), which for t_u alone and
normal rewards is exact. The rest is the prior (prior.py), which a refit estimates from the log (fitting.py).
"""
