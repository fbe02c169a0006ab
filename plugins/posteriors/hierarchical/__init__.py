"""The hierarchical posterior. This is the whole model; each module below does one line of it.

For user u, item i with vector z_i, and signals x_j (a constant, context, profile, and what the model recalls
from memory), the latent score is

    f = t_u . z_i  +  sum_j x_j (a_j + b_j . z_i + c_ji + d_ju + e_jui)  +  sum_h m_h (read_h . z_i)  +  w g

    reward  ~  Normal(f, noise), or low + (high - low) Bernoulli(Phi(f)) for few levels       likelihood.py
    a ... e, m, w  ~  Normal(0, scale[field of j, term]), drifting back to 0 over time        effects.py
    t_u  ~  sum_k share_k Normal(kind_k, spread), drawn afresh at a rate `hazard`             tastes.py
    z_i  =  (1, featurizer's vector, 0...) + offset_i, offset_i ~ Normal(0, small)            population.py
    log scale  ~  Normal(its family's level, 1), and likewise spread and noise                scales.py
    g  =  a linear head on the reward model's features, kept only if it helps held-out rows   network.py

Each answer updates the effects and tastes by assumed-density filtering (filtering.py), which for one kind
and a normal likelihood is the exact Kalman update of t_u. Everything else is the prior, which a refit
estimates from the log by empirical Bayes (fitting.py).
"""
