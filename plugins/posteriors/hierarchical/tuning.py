T = dict(centre=0.0, kind=3.0, share=3.0, offset=0.0, latent=0.3, rounds=2, em=3, fond=1.0, hazard=1, drift=1, net=0, prune=0.0, beta=1.0, temp=0.3, topics=0, grow=1.5, init=0.05,users=1500)
