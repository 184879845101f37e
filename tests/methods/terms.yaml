# For each method, its distinctive terms: the code, what is left without it, and a test that then
# fails. The code is in the method's module, unless `in` names another.
context-agnostic:
  - code: kept = unbounded if settings.contexts == "previous" else contexts
    left: kept = contexts
    test: test_bias_correction_puts_each_image_behind_the_next_round
  - code: steps, size = settings.pgd_steps,
    left: steps, size = 0,
    test: test_a_sign_is_refined_within_its_bound_but_stored_without_one
context-encoder:
  - code: info_nce + settings.lambda_irm * penalty
    left: info_nce
    test: test_the_penalty_reaches_the_weights_in_proportion_to_lambda
context-swap:
  - code: swap(images[:count], donors, self.settings.operators)
    left: images[:count].clone()
    test: test_swapping_colours_needs_no_counter_example
coral:
  - code: " + self.settings.weight * penalty"
    left: ""
    test: test_coral_penalises_differences_in_mean_and_covariance
cue-removal:
  - code: spread, centre = noise + shifts.T @ shifts / 4, means.mean(0)
    left: spread, centre = noise, means.mean(0)
    test: test_the_discriminant_turns_away_from_a_cue
  - code: weight = np.vstack([np.eye(classes), -amounts])
    left: weight = np.vstack([np.eye(classes), 0 * amounts])
    test: test_the_logits_do_not_move_with_a_cue_in_new_images
dann:
  - code: " - self.settings.weight * loss"
    left: ""
    test: test_dann_takes_turns_and_the_encoder_works_against_the_discriminator
dfr:
  - code: self.refit()
    left: pass
    test: test_dfr_takes_the_weight_off_the_spurious_feature
end:
  - code: labels) + penalty
    left: labels)
    test: test_end_charges_alike_features_alpha_and_orthogonal_ones_half_beta
erm:
  - code: cross_entropy(logits, labels).mean()
    left: logits.mean()
    test: test_erm_minimises_plain_cross_entropy
  - in: training/loading
    code: settings.get("labels")
    left: '"contexts"'
    test: test_erm_is_given_no_context_labels
feat-aug:
  - code: loss + settings.lambda_swap * swapped
    left: loss
    test: test_feat_aug_depends_on_the_swap_only_after_the_warm_up
figure-ground:
  - code: "[1 - settings.figure, settings.figure]"
    left: "[1.0, 0.0]"
    test: test_each_part_alone_gains_in_rare_contexts
  - code: "settings.invariance * moved + "
    left: ""
    test: test_each_part_alone_gains_in_rare_contexts
  - code: " + self.offsets[rows]"
    left: ""
    test: test_each_part_alone_gains_in_rare_contexts
first-training:
  - code: answers != self.data.labels
    left: answers >= 0
    test: test_jtt_shows_the_first_trainings_errors_that_much_more_often
fish:
  - code: weight.lerp_(start, 1 - self.settings.epsilon)
    left: pass
    test: test_fish_keeps_half_of_a_walk_through_the_domains
group-reweighting:
  - code: by_class=settings.by_class
    left: by_class=False
    test: test_group_reweighting_draws_each_class_of_each_domain_equally_often
groupdro:
  - code: self.pressure.softmax(0) @ risks
    left: risks.mean()
    test: test_groupdro_weights_follow_the_summed_risks
irm:
  - code: " + weight * penalty"
    left: ""
    test: test_irm_penalises_the_gradient_in_a_scale_on_the_logits
irmcon-ipw:
  - code: (weights * main)
    left: main
    test: test_irmcon_classifier_gradient_is_that_of_the_weighted_loss
jtt:
  - code: torch.where(self.errors, settings.repeats, 1.0)
    left: torch.ones(len(self.errors))
    test: test_jtt_shows_the_first_trainings_errors_that_much_more_often
lff:
  - code: (weights * main)
    left: main
    test: test_lff_weights_the_classifiers_loss_and_gives_the_other_network_gce
  - code: gce(biased, self.settings.q)
    left: biased
    test: test_lff_weights_the_classifiers_loss_and_gives_the_other_network_gce
lisa:
  - code: torch.where(allowed, uniform(rng, *allowed.shape), -1)
    left: uniform(rng, *allowed.shape)
    test: test_lisa_pairs_images_that_differ_in_only_class_or_only_domain
  - code: second.lerp(first, shares.view(-1, 1, 1, 1))
    left: first
    test: test_lisa_blends_images_and_labels_by_the_same_share
logit-adjustment:
  - code: " + self.offsets[rows]"
    left: ""
    test: test_logit_adjustment_reads_the_object_where_erm_reads_the_colour
logit-correction:
  - code: " + (shares + 1e-4).log()"
    left: ""
    test: test_logit_correction_leaves_the_context_unread
mixup:
  - code: images[second].lerp(images[first], shares.view(-1, 1, 1, 1, 1))
    left: images[first]
    test: test_mixup_feeds_blends_of_two_domains_and_weights_their_labels_alike
mldg:
  - code: alpha=-rate
    left: alpha=0
    test: test_mldg_takes_the_second_gradient_after_a_step_of_a_fresh_adam
product:
  - code: "if settings.whiten:"
    left: "if False:"
    test: test_what_varies_among_composites_is_ignored
real2sim:
  - code: warp(images, poses, padding="border")
    left: images
    test: test_real2sim_trains_on_posed_real_images
rebias:
  - code: " + game"
    left: ""
    test: test_rebias_reacts_to_which_image_a_bias_feature_is_from
rsc:
  - code: features * self.mask(features, head, labels)
    left: features
    test: test_rsc_hides_the_strongest_third_from_a_third_of_the_batch
sampling-scores:
  - code: gce(losses, self.settings.q)
    left: losses
    test: test_sampling_scores_train_on_gce
sd:
  - code: " + self.settings.weight * penalty"
    left: ""
    test: test_sd_adds_the_logits_to_their_own_gradient
sign:
  - code: reading + miss
    left: reading
    test: test_signs_finder_and_reader_both_learn_from_the_loss
  - code: self.reading_chances * own
    left: self.reading_chances
    test: test_drawings_that_are_misread_get_more_images
  - code: loss + weight * self.reconstruction(features[:count].float(), rows)
    left: loss
    test: test_the_readers_features_learn_to_redraw_each_decoy
sign-detector:
  - code: reading + miss + objectness + box_loss
    left: reading + miss
    test: test_the_proposer_learns_from_the_loss
  - code: self.streams("close", step), mined
    left: self.streams("close", step)
    test: test_the_reader_is_shown_the_proposers_mistakes_as_no_class
stroke:
  - code: settings.hand.suited_to(length)
    left: Handwriting(miss=0, bow=0, cut=0, tails=0, loops=0)
    test: test_strokes_stray_from_their_template
trm:
  - code: loss = loss + self._transfer(
    left: loss = loss + 0 * self._transfer(
    test: test_trm_is_erm_at_first_and_then_weights_the_domain_pairs_apart
v-rex:
  - code: " + weight * penalty"
    left: ""
    test: test_v_rex_on_known_risks
xrm:
  - code: (data.scores > 0.5).long()
    left: (data.scores > 2).long()
    test: test_xrm_draws_the_twins_errors_of_each_class_as_often_as_the_rest
xrm-twins:
  - code: answers.where(is_changed, targets)
    left: targets
    test: test_the_labels_of_xrms_twins_drift_to_the_context
