# Remakes the records behind docs/results.md. Each record is the output of the target of the same name.
#
#     export MGN_DATA=/absolute/path/to/data
#     make -C benchmarks gqa.json     # one record
#     make -C benchmarks -j2 -k all   # every record, which takes many hours
#
# A record is replaced only if its commands succeed. Trained models stay under runs/benchmarks, so that a
# stopped target resumes. After a change to the code, run `make -C benchmarks clean` first.

ROOT := $(abspath ..)
PYTHON ?= $(ROOT)/.venv/bin/python
# The commit that `mgn predict` is compared with.
BASELINE ?= 220ddb5

export PYTHONPATH := $(ROOT)
export OMP_NUM_THREADS := 1
# An installed package has its bytecode, so compiling the source must not count as start-up time.
unexport PYTHONDONTWRITEBYTECODE

# These measure the shipped weights.
SHIPPED := shipped.json everyday.json gqa.json typed.json search.json image_parser.json
# These train models first.
TRAINED := cogent.json ablations.json closure_ablations.json nlvr.json closure.json soft_grounding.json \
	training.json own_scenes.json own_world.txt deal.json deal_encoder.json cogent_concepts.json \
	cogent_labels.json caption_truth.json two_nodes.json
# These download models from the Hugging Face Hub, or need torchvision or atheris.
EXTRAS := photo_parser.json photo_peers.json deal_gqa.json photographs.json maskrcnn_fit.json fuzzing.json
GRAPHS := match_confidence.jsonl real_graphs.jsonl match_trust.jsonl planted_graphs.jsonl alignment.json
# These are rates per CPU second.
RATES := answering.json data.json executor.json images.json matching.json training_step.json muon.txt
# These use the wall clock, so each needs the machine to itself.
WALL_CLOCK := start_up.json predict.json features.json load_at_scale.json
RECORDS := $(SHIPPED) $(TRAINED) $(EXTRAS) $(GRAPHS) $(RATES) $(WALL_CLOCK)

.PHONY: all shipped trained extras graphs rates wall-clock clean scratch $(RECORDS)

# The second group runs even if the first one fails.
all:
	$(MAKE) wall-clock; first=$$?; $(MAKE) shipped trained extras graphs rates && exit $$first

shipped: $(SHIPPED)
trained: $(TRAINED)
extras: $(EXTRAS)
graphs: $(GRAPHS)
rates: $(RATES)
wall-clock:
	$(MAKE) -j1 $(WALL_CLOCK)

clean:
	rm -rf ../$(RUNS)

# Every command runs in the repository's root.
RUNS := runs/benchmarks
RUN := cd .. && $(PYTHON)
MGN := $(RUN) -m mgn
SEVERAL := $(RUN) benchmarks/run_commands.py
MGN_ON_ALL_CORES := unset OMP_NUM_THREADS && $(MGN)
DRAFT = $(RUNS)/$@.draft
KEEP = mv $(DRAFT) benchmarks/$@
SAVE = > $(DRAFT) && $(KEEP)

D := $$MGN_DATA
C := $(D)/clevr
G := $(D)/gqa_subset
VAL_SCENES := $(C)/CLEVR_val_scenes.json
CLEVR_TRAINING := --questions $(C)/train_regenerated.json.gz --scenes $(C)/CLEVR_train_scenes.json \
	--val-questions $(C)/val_regenerated.json.gz --val-scenes $(VAL_SCENES)
CLEVR_OFFICIAL := --questions $(C)/val_official.json --scenes $(VAL_SCENES)
CLOSURE := --data $(D)/closure --scenes $(VAL_SCENES)
CLOSURE_TRAINING := --train-questions $(C)/train_regenerated.json.gz \
	--train-scenes $(C)/CLEVR_train_scenes.json --val-questions $(C)/val_regenerated.json.gz

$(RECORDS): | scratch
scratch:
	@cd / && test -d "$(D)/clevr" || { echo "Set MGN_DATA to the data folder's absolute path." >&2; exit 1; }
	@mkdir -p ../$(RUNS)

# CLEVR and CLOSURE

shipped.json:
	$(SEVERAL) \
		'eval --model clevr $(CLEVR_OFFICIAL)' \
		'eval --questions $(C)/image_questions.json.gz --images $(C)/images' \
		'closure run $(CLOSURE)' \
		'closure run' \
		'eval --model clevr-exact $(CLEVR_OFFICIAL)' \
		'closure run --model clevr-exact $(CLOSURE)' \
		'eval --model deal $(CLEVR_OFFICIAL)' \
		'closure run --model deal $(CLOSURE)' \
		'caption-truth eval --scenes $(VAL_SCENES)' $(SAVE)

../$(RUNS)/few-programs/config.json: | scratch
	$(MGN) train $(CLEVR_TRAINING) --preset few-programs --out $(RUNS)/few-programs

TWENTY_PROGRAMS := --preset few-programs --set program_limit=20 --set programs.steps=200 --set answers.steps=200
training.json: ../$(RUNS)/few-programs/config.json
	$(MGN) data make --out $(RUNS)/made --train 2000 --val 300
	$(SEVERAL) \
		'eval --model $(RUNS)/few-programs $(CLEVR_OFFICIAL)' \
		'train $(CLEVR_TRAINING) $(TWENTY_PROGRAMS) --out $(RUNS)/20-programs' \
		'eval --model clevr --data $(RUNS)/made' \
		'train --data $(RUNS)/made --preset quick --out $(RUNS)/made-model' \
		'eval --model $(RUNS)/made-model $(CLEVR_OFFICIAL)' $(SAVE)

own_world.txt:
	$(RUN) examples/own_world.py $(RUNS)/kitchen $(SAVE)

everyday.json:
	$(RUN) benchmarks/everyday.py $(D) everyday docs/coverage.png $(SAVE)

closure.json: ../$(RUNS)/few-programs/config.json
	$(SEVERAL) \
		'closure run $(CLOSURE) --train $(CLOSURE_TRAINING) --out $(RUNS)/closure' \
		'closure run $(CLOSURE) --model $(RUNS)/few-programs' \
		'closure run' $(SAVE)

# This needs spaCy's pipeline en_core_web_sm.
closure_ablations.json:
	$(MGN) closure ablate $(CLOSURE) $(CLOSURE_TRAINING) --out $(RUNS)/closure-ablations --json $(SAVE)

# The target closure.json trains the models of the seeds 1 and 2.
soft_grounding.json: closure.json
	$(RUN) benchmarks/soft_grounding.py $(D) clevr $(RUNS)/closure/seed-1 $(RUNS)/closure/seed-2 $(SAVE)

# Scene graphs, and learning from answers

gqa.json:
	$(RUN) benchmarks/gqa.py $(D) gqa $(SAVE)

typed.json:
	$(RUN) benchmarks/typed.py $(D) everyday docs/reliability.png $(SAVE)

search.json:
	$(RUN) benchmarks/search.py $(D) everyday $(SAVE)

nlvr.json own_scenes.json ablations.json: %.json:
	$(RUN) benchmarks/$*.py $(D) $(RUNS)/$* $(SAVE)

# Pictures

# Its times are valid only if the cache of parsed photographs starts empty.
photo_parser.json: export HF_ASSETS_CACHE := $(ROOT)/$(RUNS)/photo-cache
photo_parser.json:
	rm -rf ../$(RUNS)/photo-cache
	$(RUN) benchmarks/photo_parser.py $(D) $(SAVE)

photo_peers.json image_parser.json photographs.json: %.json:
	$(RUN) benchmarks/$*.py $(D) $(SAVE)

maskrcnn_fit.json:
	$(RUN) benchmarks/maskrcnn_fit.py $(RUNS)/maskrcnn $(SAVE)

# DEAL, CoGenT and caption truth

deal.json:
	$(MGN) train deal $(CLEVR_TRAINING) --set model.regions=0 --set alpha=0 --set beta=0 \
		--set easiest.steps=0 --set short.steps=0 --set all.steps=800 --set all.validate_every=200 \
		--out $(RUNS)/clevr-question-only
	$(RUN) benchmarks/deal.py $(D) $(RUNS)/clevr-question-only $(SAVE)

deal_gqa.json:
	$(MGN) train deal --preset gqa --world gqa --scenes $(G)/train_sceneGraphs.json.gz \
		--questions $(G)/train_on_graphs.json.gz --more-questions $(G)/train_ambiguous.json.gz \
		--more-questions $(G)/train_photos.json.gz --more-questions $(G)/train_programs_only.json.gz \
		--more-questions $(G)/train_logical_forms.json.gz --set model.regions=0 --set ill_posed=0 \
		--set fresh_scenes=1000 --set fresh_questions=60000 --set all.steps=600 \
		--out $(RUNS)/gqa-question-only
	$(RUN) benchmarks/deal_gqa.py $(D) deal-gqa $(RUNS)/gqa-question-only $(SAVE)

DEAL_ENCODER := --set model.encoder=deal --set programs.steps=600 --set programs.validate_every=300
deal_encoder.json:
	$(SEVERAL) \
		'train $(CLEVR_TRAINING) $(DEAL_ENCODER) --out $(RUNS)/deal-encoder' \
		'eval --model $(RUNS)/deal-encoder $(CLEVR_OFFICIAL)' \
		'closure run --model $(RUNS)/deal-encoder $(CLOSURE)' $(SAVE)

cogent.json:
	$(MGN) cogent run --out $(RUNS)/cogent --draw docs/cogent.png --json $(SAVE)

SWEEP := cogent sweep --seeds 3 --losses published --losses grounded --weights 0 0
cogent_concepts.json:
	$(MGN) $(SWEEP) --weights 0 1 --features concepts --out $(RUNS)/sweep-concepts --json $(SAVE)

cogent_labels.json:
	$(MGN) $(SWEEP) --weights 1 0 --features labels --out $(RUNS)/sweep-labels --json $(SAVE)

caption_truth.json:
	$(SEVERAL) 'caption-truth run --out $(RUNS)/caption-truth' 'caption-truth eval --scenes $(VAL_SCENES)' $(SAVE)

# Graph matching

match_trust.jsonl real_graphs.jsonl: %.jsonl:
	$(RUN) benchmarks/$*.py $(D) $(SAVE)

planted_graphs.jsonl:
	$(RUN) benchmarks/planted_graphs.py $(SAVE)

# The script overwrites the confidence model's weights, so it is given a copy of the package.
match_confidence.jsonl: export PYTHONPATH := $(ROOT)/$(RUNS)/copy
match_confidence.jsonl:
	cd .. && rm -rf $(RUNS)/copy && mkdir $(RUNS)/copy && cp -R mgn parsers programs executor $(RUNS)/copy
	$(RUN) benchmarks/match_confidence.py $(RUNS)/match-confidence $(SAVE)

# Fuzzing

fuzzing.json:
	rm -f ../$(DRAFT)
	$(RUN) -m tests.fuzz.run program_text questions graphs model_folders networks scene_files other_files \
		--seconds 600 --folder $(RUNS)/fuzz --out $(DRAFT)
	$(RUN) -m tests.fuzz.run h5_files --seconds 90 --folder $(RUNS)/fuzz --out $(DRAFT) && $(KEEP)

# Speed

alignment.json answering.json data.json executor.json images.json: %.json:
	$(MGN) bench $* --data $(D) --json $(SAVE)

matching.json:
	$(MGN) bench matching --json $(SAVE)

training_step.json two_nodes.json: %.json:
	$(RUN) benchmarks/$*.py $(SAVE)

muon.txt:
	$(RUN) benchmarks/muon.py $(SAVE)

start_up.json:
	$(MGN_ON_ALL_CORES) bench start-up --json $(SAVE)

features.json:
	$(MGN_ON_ALL_CORES) bench features --json $(SAVE)

predict.json:
	cd .. && git archive --prefix=$(BASELINE)/ -o $(RUNS)/baseline.tar $(BASELINE)
	cd ../$(RUNS) && tar -xf baseline.tar
	$(MGN_ON_ALL_CORES) bench predict --data $(D) --against $(RUNS)/$(BASELINE) --json $(SAVE)

load_at_scale.json:
	$(RUN) benchmarks/load_at_scale.py $(C)/train_regenerated.json.gz $(C)/CLEVR_train_scenes.json $(SAVE)
